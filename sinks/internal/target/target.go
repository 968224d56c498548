package target

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// A Dialect is one kind of database. Only Connect contacts the database.
type Dialect interface {
	Traits() Traits
	// Identify checks a URL, and returns a name that all URLs of its database share.
	// Its error does not quote the URL.
	Identify(url string) (string, error)
	Connect(ctx context.Context, url string, session Session) (Conn, error)
	// Classify says what to do about an error of Connect or of a [Conn].
	Classify(err error) Class

	// Spell returns the name that a new table or column gets.
	Spell(name string) (string, error)
	// Declare returns the SQL type of a new column.
	Declare(Type) string
	Literal(text string) string
	// Grants returns what a user needs who does not own the table, the ledger and the view.
	Grants(user string, table, ledger, view Name, layout Layout) []string
}

// Traits are the small differences between databases.
type Traits struct {
	Name        string
	Bind        string // the format of the nth parameter, or empty without SQL
	True, False string
	Probe       string // a trivial query, or empty if its latency says nothing about health
	Scrub       string // a statement that removes old copies of deleted rows, or empty
	Purge       string // follows DROP TABLE, so that no copy of the table is kept
	DayText     string // the format that spells a time's day as YYYY-MM-DD
	UTCText     string // the format that spells an instant as YYYY-MM-DD HH:MM:SS in UTC
	Limit       string // the format that follows a WHERE clause, and keeps any n rows
	// Sessions follows SELECT COUNT(*), and finds the sessions that are at work for anybody but sluice. SessionsGrant is what that needs.
	Sessions, SessionsGrant string
	// MatchLoad is the format that compares the view's [LoadColumn] with a parameter, or is empty if "=" gets a good plan.
	MatchLoad string
	// LockWait is the format that makes a query lock its rows, and wait at most n seconds. It is
	// for a server on which a statement goes on waiting after its client has gone.
	LockWait string
	// FindIndex counts the indexes that make a table [Table.Indexed], given its schema and name. It is empty if Describe says that.
	FindIndex string
	// PartitionBy is the format of the clause that partitions by a column, or empty if there are no partitions.
	// SubpartitionBy, with a column and a count, and FirstPartition follow it if they are not empty.
	PartitionBy, SubpartitionBy, FirstPartition string
	// LocalIndex is the format of an index that replaces a partitioned table's primary key, or is empty.
	LocalIndex string
	// Embedded means that the database runs in this process, and has no schemas.
	Embedded bool
	// OwnSchemas means that each user has a schema, and usually may create nothing in another.
	OwnSchemas bool
	// CaseBlind means that two columns cannot differ by letter case alone.
	CaseBlind bool
	// DirectPath means that the database supports [Layout.Parallel] and [Layout.NoLogging].
	DirectPath bool
	// Log means that each connection is a [Log].
	Log bool
}

// A Session says what a connection is for.
type Session struct {
	// Load is the same for all connections of one load, and empty for other connections. A dialect may end
	// that load's earlier sessions, which keep their locks after a network failure.
	Load string
	// LookOnly keeps an embedded database from being created.
	LookOnly bool
	// ReadOnly opens an embedded database for reading only, and fails if it is absent.
	ReadOnly bool
}

// A Conn is one connection. It never reconnects or repeats a statement by itself. A call returns once its context
// ends, even if the network drops packets. After a [Transient] error or a failed write that is [Fatal], only Close is called.
type Conn interface {
	// Exec returns the number of rows that were changed. Arguments are strings and int64s.
	Exec(ctx context.Context, statement string, args ...any) (int64, error)
	// Query returns each value as text, and a null as "".
	Query(ctx context.Context, statement string, args ...any) ([][]string, error)
	// Transact commits what work does, or rolls it back if work fails.
	// An error of the commit leaves the outcome unknown.
	Transact(ctx context.Context, work func() error) error
	// Insert is called inside Transact with at least one row, and returns how many arrived.
	Insert(ctx context.Context, into Name, columns []Column, rows []Row) (int64, error)
	// Describe finds a table or view by its exact name, or else in any letter case. If there is none, it
	// returns no columns, and the schema in which the table would be created.
	Describe(ctx context.Context, name Name) (Table, error)
	// Inspect reports the character set, and the privileges that a trial statement cannot test.
	Inspect(ctx context.Context, table Table, layout Layout, create bool) ([]Finding, error)
	Close()
}

// A Partitioner is the [Conn] of a database with partitions. Each call can be
// repeated after any failure, and may return [ErrPending] to be called again.
type Partitioner interface {
	// Stage creates the staging table, with the table's indexes and constraints.
	Stage(ctx context.Context, p Partition) error
	// Publish adds all staged rows to the table atomically, and leaves its indexes usable.
	Publish(ctx context.Context, p Partition) error
	// Drop removes the partition and the staging table, whichever are there.
	Drop(ctx context.Context, p Partition) error
}

// A Scheduler is a [Partitioner] whose steps run as jobs on the server.
type Scheduler interface {
	// Cancel removes a partition's job, if it has one.
	Cancel(ctx context.Context, p Partition) error
}

// A Versioned is the [Conn] of a database whose older servers cannot do all that its dialect can.
type Versioned interface {
	// Lacks says why this server cannot have the layout, or tables and columns with the new names. Otherwise it returns "".
	Lacks(ctx context.Context, layout Layout, newNames []string) (reason string, _ error)
}

// An Opener is the [Conn] of a target without SQL. It keeps the ledger itself.
type Opener interface {
	// Open must be called first. If create is false, it may return [ErrAbsent].
	Open(ctx context.Context, name string, create bool) error
	// Positions returns what was last recorded for each load of a table, by the load's id. It needs no Open, and writes nothing.
	Positions(ctx context.Context, name string) (map[string]Position, error)
}

// A Position is a load's entry in the ledger of an [Opener].
type Position struct {
	Content []byte
	Changed time.Time
}

// A Folder is an [Opener] that takes files. Each call is durable, and can be repeated after any failure.
type Folder interface {
	Opener
	// Claim locks a load until Close, and returns the position that was last recorded, or nil.
	Claim(ctx context.Context, load string) ([]byte, error)
	Record(ctx context.Context, position []byte) error
	// Create stages a file, which no reader sees.
	Create(ctx context.Context, path string) (io.WriteCloser, error)
	Staged() (bool, error)
	Unstage(ctx context.Context) error
	// Seal marks the staged files as complete, and returns an unused name for their folder.
	Seal(ctx context.Context, batch string) (name string, _ error)
	// Publish renames the staging folder to name, atomically.
	Publish(ctx context.Context, name string) error
	// Retract removes the load's files, published or staged.
	Retract(ctx context.Context, name string) error
	// Withdraw edits the list of a published folder's withdrawn rows.
	Withdraw(ctx context.Context, name string, edit func(list []byte) []byte) error
}

// A Log is an append-only [Opener].
type Log interface {
	Opener
	// CheckSettings follows Open. It fails if the log's settings cannot be read, or would let the ledger lose entries.
	CheckSettings() error
	// Claim fences off the load's earlier sessions, and returns the position that was last committed under key, or nil.
	Claim(ctx context.Context, key string) ([]byte, error)
	// The methods below are called inside Transact.
	Record(position []byte)
	// Retract tells the readers that a load is undone, and Withdraw that one row is withdrawn. For an erased row, phone is "".
	Retract(batch, load string)
	Withdraw(batch, load string, row int64, phone string)
}

// ErrAbsent means that an [Opener] or its ledger has yet to be created.
var ErrAbsent = errors.New("is absent")

// ErrLogin means that the target refused the login.
var ErrLogin = errors.New("the login was refused")

// LoginError makes err match [ErrLogin], and keeps its text.
func LoginError(err error) error { return ClassifiedError{Fatal, loginError{err}} }

type loginError struct{ error }

func (e loginError) Unwrap() []error { return []error{e.error, ErrLogin} }

// ErrPending means that the database is still running a long statement.
var ErrPending = errors.New("the database is running a job")

// A Layout says how a table takes a batch.
type Layout struct {
	Partitioned bool
	Parallel    int // above zero, staged rows are moved by a direct-path insert
	NoLogging   bool
}

// A Partition is one load's part of a table.
type Partition struct {
	Layout
	Table, Staging Name
	Key, Load      string   // the column, quoted, and its value
	Columns        []Column // those that the load writes
}

// A Finding is the result of one check.
type Finding struct {
	Check  string `json:"check"`
	Result string `json:"result"` // Passed, Warning or Failed
	Detail string `json:"detail"`
}

// The results of a [Finding].
const (
	Passed  = "ok"
	Warning = "warning"
	Failed  = "failed"
)

// A Class says what to do about an error.
type Class int

// The classes of errors. An unknown error is Fatal.
const (
	Fatal     Class = iota // a person must act
	Transient              // down, full or locked: connect again, ask the ledger, and go on
	Refused                // some row is to blame, and nothing was committed
)

// A ClassifiedError is an error whose class is already known.
type ClassifiedError struct {
	Class Class
	error
}

// Errorf returns a [ClassifiedError].
func Errorf(class Class, format string, args ...any) error {
	return ClassifiedError{class, fmt.Errorf(format, args...)}
}

func (v ClassifiedError) Unwrap() error { return v.error }
