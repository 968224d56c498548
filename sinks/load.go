package sinks

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/sinks/internal/cells"
	"sluice/sinks/internal/target"
)

// A Load is one version of a batch on its way into one table.
type Load struct {
	Address Address
	Table   Table
	Batch   string
	// ID comes from [NewLoadID]. It identifies the load in the ledger, in its partition's name and in every delete.
	ID string
	// Columns are the batch's columns. They include audit_ok, but none for which [IsLoadColumn] is true.
	Columns []Column
	// Optional names the columns that are left out if the table exists without them.
	Optional []string
	// Zone converts between a time with a zone and a column without one, and the reverse. It may be nil.
	Zone *time.Location
	// FirstValues, if it is not nil, gives [Preflight] the first values of one of Columns. It may return none.
	FirstValues func(column int) ([]string, error)
	// Rows is the number of rows that Source gives.
	Rows    int
	Source  Source
	Journal Journal
	// Encoder is needed only for a load into a folder.
	Encoder Encoder
	// Amendments may be nil.
	Amendments Amendments
	// Moved means that the load began at another address. It continues only if the ledger at this address has the load.
	Moved bool
	// Loaded is how many rows earlier jobs are known to have loaded. A topic's ledger that has fewer has lost its entry.
	Loaded int

	// trialLedger replaces the schema's ledger, so that a trial leaves nothing behind.
	trialLedger string
}

// NewLoadID returns a random id, which is unique across installations.
func NewLoadID() string {
	id := make([]byte, loadIDSize/2)
	_, _ = rand.Read(id) // it never fails
	return hex.EncodeToString(id)
}

const loadIDSize = 16

// A Column is a column of a batch.
type Column struct {
	Name string      `json:"name"`
	Type target.Type `json:"type"`
}

// NewColumn describes an Arrow column. kind is nil for a column that cannot be read, which fits no table.
func NewColumn(name string, kind arrow.DataType) Column { return Column{name, cells.TypeOf(kind)} }

// A Source visits the batch's rows in order. It may skip the rows whose number is at most after.
type Source func(ctx context.Context, after int64, visit func(Run) error) error

// A Run is some adjacent rows of a batch. It is valid only during its visit.
type Run struct {
	First   int64 // the first row's number, from 1
	Columns []arrow.Array
	// Wanted reports whether a row belongs to the load. If it is nil, all rows do.
	Wanted func(row int) bool
	// Skipped reports whether a wanted row is counted but not loaded. It may be nil.
	Skipped func(row int) bool
}

// A Journal keeps what a load must remember outside its database. Each call is durable when it returns.
type Journal interface {
	// Begin is called on each connection, before the load's first write.
	Begin() error
	// Rewind forgets the refusals of rows after the given number. Those rows are about to be tried again.
	Rewind(after int64) error
	// SetAside records refused rows. It is called before the commit that moves past them.
	SetAside(rows []Refusal) error
}

// A Refusal is a row that the database would not take.
type Refusal struct {
	Row    int64
	Reason string
}
