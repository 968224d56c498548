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
	// ID is from [NewLoadID]. The ledger, the partition and every delete go by it.
	ID string
	// Columns are the batch's, with audit_ok among them, and without those that [IsLoadColumn] names.
	Columns []Column
	// Zone, if not nil, is the one meant where only one of a time and its column has a zone.
	Zone *time.Location
	// Rows is how many Source gives.
	Rows    int
	Source  Source
	Journal Journal
	// Encoder is for a folder.
	Encoder Encoder
	// Amendments may be nil.
	Amendments Amendments
	// Moved means that the load began under another address. It goes on only if this one has its ledger row.
	Moved bool
}

// NewLoadID returns an id that no other load has, of this installation or any other.
func NewLoadID() string {
	id := make([]byte, loadIDSize/2)
	_, _ = rand.Read(id) // it never fails
	return hex.EncodeToString(id)
}

const loadIDSize = 16

// A Column is one of a batch's.
type Column struct {
	Name string      `json:"name"`
	Type target.Type `json:"type"`
}

// NewColumn takes a nil kind for a nested column, which no table fits.
func NewColumn(name string, kind arrow.DataType) Column { return Column{name, cells.TypeOf(kind)} }

// A Source visits the batch's rows in their order, and may leave out those up to the number after.
type Source func(ctx context.Context, after int64, visit func(Run) error) error

// A Run is some adjacent rows of a batch. It is valid only during its visit.
type Run struct {
	First   int64 // the number of the first, from 1
	Columns []arrow.Array
	// Wanted says which belong to the load. It is nil for all.
	Wanted func(row int) bool
	// Skipped, which may be nil, says which of those are left out after all.
	Skipped func(row int) bool
}

// A Journal keeps what a load must remember outside its database. Each call is durable when it returns.
type Journal interface {
	// Begin comes before the load's first write, on each connection.
	Begin() error
	// Rewind forgets the refused rows after a number, which are about to be tried again.
	Rewind(after int64) error
	// SetAside comes before the commit that passes over these rows.
	SetAside(rows []Refusal) error
}

// A Refusal is a row that the database would not take.
type Refusal struct {
	Row    int64
	Reason string
}
