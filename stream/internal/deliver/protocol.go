package deliver

import (
	"context"
	"errors"
	"time"

	"sluice/sinks"
	"sluice/stream/internal/fault"
)

// In a cluster, the leader's dispatcher decides what is to be done, and loaders do it.
//
// The leader publishes each task to a topic. The loader that reads it there names it in every report to the leader, until
// the reply says that it has ended. So the topic only routes: a task that is read twice, or is out of date, does no harm.
//
// A reply leases a sink to one loader. A loader whose lease has run out writes no further chunk of a load, and the leader waits
// a little longer than that before it leases the sink to another. A new leader knows no leases, and voids the old one's tasks instead.
// Either way, a chunk that is still under way is fenced by the target's ledger.
const (
	reportInterval = 100 * time.Millisecond
	leaseTime      = 2 * time.Second
	// LeaseMargin is how long ago a leader may have last known that it leads, when it grants a lease.
	LeaseMargin = time.Second
)

// A SyncTask is a load, an amendment or a removal, as a value. The loader finds the rest in its replica of the state.
type SyncTask struct {
	ID       string `json:"id"`
	Kind     string `json:"kind"`
	Sink     string `json:"sink"`
	Batch    string `json:"batch"`
	Delivery string `json:"delivery"`
}

// A Report lists all of a loader's tasks, by id. It gives up the leases of the sinks that have none of them.
type Report struct {
	Loader string                `json:"loader"`
	Tasks  map[string]TaskReport `json:"tasks"`
	Sinks  map[string]SinkReport `json:"sinks"`
}

// A TaskReport says how far a task has come.
type TaskReport struct {
	Progress sinks.Progress `json:"progress,omitzero"`
	Done     bool           `json:"done,omitempty"`
	Failure  *Failure       `json:"failure,omitempty"`
}

// A SinkReport has a sink's health, and the samples since the last report.
type SinkReport struct {
	Health  float64        `json:"health"`
	Reading *sinks.Reading `json:"reading,omitempty"`
	Samples []sinks.Sample `json:"samples,omitempty"`
}

// A Reply has an order for each task of a report that has not ended.
type Reply struct {
	// Seq is the delta that the loader's replica must have before it starts a job.
	Seq      uint64                    `json:"seq"`
	Orders   map[string]Order          `json:"orders"`
	Controls map[string]sinks.Controls `json:"controls"`
}

// An Order says what a loader must do with a task.
type Order struct {
	// Leased is false while another loader has the sink.
	Leased     bool  `json:"leased,omitempty"`
	Cancel     bool  `json:"cancel,omitempty"`
	Amendments int64 `json:"amendments,omitempty"`
	// Database is where the leader's configuration sends the rows. Login is a URL that a user gave, with its password.
	Database string `json:"database,omitempty"`
	Login    string `json:"login,omitempty"`
}

// A JournalCall asks the leader to commit an entry of a task's journal.
type JournalCall struct {
	Loader string       `json:"loader"`
	Task   string       `json:"task"`
	Entry  JournalEntry `json:"entry"`
}

// NeedsLatest reports whether the job will act on the state that the reply names, so that a leader who has been replaced must not answer.
// Each job makes such a call before it writes a row.
func (c JournalCall) NeedsLatest() bool { return c.Entry.Step == stepSync }

// A JournalReply comes once the entry is committed as the delta Seq or an earlier one, or has failed.
type JournalReply struct {
	Seq     uint64   `json:"seq"`
	Failure *Failure `json:"failure,omitempty"`
}

// A Failure is an error on its way between two nodes. It keeps what the dispatcher asks about an error.
type Failure struct {
	Message  string `json:"message"`
	Login    bool   `json:"login,omitempty"`
	Canceled bool   `json:"canceled,omitempty"`
}

func failureOf(err error) *Failure {
	if err == nil {
		return nil
	}
	return &Failure{fault.Message(err), errors.Is(err, sinks.ErrLogin), errors.Is(err, context.Canceled)}
}

func (f *Failure) Error() string { return f.Message }

// Is implements [errors.Is].
func (f *Failure) Is(target error) bool {
	return f.Login && target == sinks.ErrLogin || f.Canceled && target == context.Canceled
}

func (f *Failure) orNil() error {
	if f == nil {
		return nil
	}
	return f
}
