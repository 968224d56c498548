package repo

import (
	"encoding/json"
	"errors"
	"slices"

	"sluice/rules"
	"sluice/state"
	"sluice/stream/internal/batch"
)

// AttachDraw records what a top-up has taken from its pool: the rows, ascending and from 0, and how the pool's roll-up counts them.
func (tx *Tx) AttachDraw(r *batch.Record, rows []uint64, undrawn *rules.Rollup) error {
	data, err := json.Marshal(numberList(rows))
	tx.Attachments = append(tx.Attachments, state.Attachment{Version: r.Stored.Version, Name: drawnRowsName, Data: data})
	return errors.Join(err, tx.attachRollup(r, undrawnName, undrawn))
}

// DrawnRows returns the rows that a top-up has taken from its pool, from 0.
func (r *Repo) DrawnRows(topUp *batch.Record) (rows []uint64, _ error) {
	err := r.Store.EachAttachment(topUp.Stored.Version, drawnRowsName, func(data []byte) error { return json.Unmarshal(data, (*numberList)(&rows)) })
	return rows, err
}

// UndrawnRollup returns how the roll-up of a top-up's pool counts the rows of that top-up.
func (r *Repo) UndrawnRollup(topUp *batch.Record) (*rules.Rollup, error) {
	return r.rollup(topUp, undrawnName)
}

// TopUps returns the top-ups that hold rows of a batch's version.
func (r *Repo) TopUps(version uint64) ([]*batch.Record, error) {
	records, err := r.Select(func(s Summary) bool { return s.Pool == version })
	return slices.DeleteFunc(records, func(r *batch.Record) bool { return !r.HoldsRows() }), err
}
