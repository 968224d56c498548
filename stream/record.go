package stream

import (
	"encoding/json"
	"log/slog"
	"slices"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
	"sluice/state"
	"sluice/stream/internal/fault"
)

// A record is what the state keeps about a batch.
type record struct {
	Receipt Receipt  `json:"receipt"`
	Profile *Profile `json:"profile,omitempty"` // as it was run
	// Content is equal for two calls that bring the same batch.
	Content string `json:"content"`
	// Reading differs if the same content was read in another way.
	Reading    string      `json:"reading,omitempty"`
	Token      string      `json:"token,omitempty"` // see [Arrival]
	Deliveries []*delivery `json:"deliveries,omitempty"`
	Held       *holding    `json:"held,omitempty"`
	// Amendments counts the attachments of that kind.
	Amendments int `json:"amendments,omitempty"`

	stored state.Batch
}

func decodeRecord(batch state.Batch) (*record, error) {
	r := &record{stored: batch}
	return r, json.Unmarshal(batch.Record, r)
}

func (r *record) day() arrow.Date32 {
	date, _ := time.Parse(time.DateOnly, r.Receipt.Date) // formatDay wrote it
	return cell.DayOf(date)
}

// findRecord returns nil if there is no such batch.
func (e *Engine) findRecord(id string) (*record, error) {
	batch, found, err := e.store.Batch(id)
	if err != nil || !found {
		return nil, err
	}
	return decodeRecord(batch)
}

func (e *Engine) record(id string) (*record, error) {
	r, err := e.findRecord(id)
	if err == nil && (r == nil || r.Receipt.Replacement) {
		return nil, fault.New(NotFound, "there is no batch %q: sluice batch list shows the ids", id)
	}
	return r, err
}

// records returns all, in the order of their commits.
func (e *Engine) records() ([]*record, error) {
	batches, err := e.store.Batches()
	if err != nil {
		return nil, err
	}
	records := make([]*record, len(batches))
	for i, batch := range batches {
		if records[i], err = decodeRecord(batch); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// An edit is a delta in the making, with the records that it changes. It needs e.commitLock to be held.
type edit struct {
	state.Delta
	engine  *Engine
	records []*record
}

func (e *Engine) newEdit() *edit {
	return &edit{Delta: state.Delta{Seq: e.store.Seq() + 1, Time: e.localTime().Truncate(time.Second)}, engine: e}
}

// put has r recorded as it is at the commit.
func (x *edit) put(r *record) *edit {
	if !slices.Contains(x.records, r) {
		x.records = append(x.records, r)
	}
	return x
}

// find returns a version's record, with the edit's changes, or nil if that version has been replaced.
func (x *edit) find(id string, version uint64) (*record, error) {
	if at := slices.IndexFunc(x.records, func(r *record) bool { return r.stored.Version == version }); at >= 0 {
		return x.records[at], nil
	}
	r, err := x.engine.findRecord(id)
	if r == nil || r.stored.Version != version {
		return nil, err
	}
	return r, err
}

// commit takes the stored file that the edit brings, or nil.
func (x *edit) commit(file *state.Draft) (err error) {
	for _, r := range x.records {
		if r.stored.Record, err = json.Marshal(r); err != nil {
			return err
		}
		x.Batches = append(x.Batches, r.stored)
	}
	if err := x.engine.store.Apply(x.Delta, file); err != nil {
		return err
	}
	if err := x.engine.store.Tidy(); err != nil {
		slog.Warn("the state could not be tidied, and will be after the next change", "error", err)
	}
	return nil
}

// save records a change of r's deliveries. It needs e.commitLock to be held.
func (e *Engine) save(r *record, refusals ...state.RefusalChange) error {
	x := e.newEdit()
	x.Refusals = refusals
	return x.put(r).commit(nil)
}
