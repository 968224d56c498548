package state

import (
	"encoding/binary"
	"errors"
	"math"
)

// A RefusalChange updates the list of rows that a database refused in one delivery.
type RefusalChange struct {
	Delivery string `json:"delivery"`
	// ForgetFrom first removes the refusals from this row number on. Zero removes none.
	ForgetFrom int64 `json:"forget_from,omitempty"`
	// Rows are added, or replace the refusals with the same row numbers.
	Rows []Refusal `json:"rows,omitempty"`
}

// A Refusal is a refused row of a batch, numbered from 1, and the reason.
type Refusal struct {
	Row    int64  `json:"row"`
	Reason string `json:"reason"`
}

func refusalAt(delivery string, row int64) []byte {
	return binary.BigEndian.AppendUint64(append(refusalKey.named(delivery), 0), uint64(row))
}

// EachRefusal visits a delivery's refused rows in order, from a number on, until visit returns false.
func (s *Store) EachRefusal(delivery string, from int64, visit func(Refusal) bool) error {
	rows, err := newIterator(s.db, refusalAt(delivery, from), refusalAt(delivery, math.MaxInt64))
	if err != nil {
		return err
	}
	for ok := rows.First(); ok; {
		key := rows.Key()
		ok = visit(Refusal{int64(binary.BigEndian.Uint64(key[len(key)-8:])), string(rows.Value())}) && rows.Next()
	}
	return rows.Close()
}

func (c *change) changeRefusals(change RefusalChange) (err error) {
	if change.ForgetFrom > 0 {
		err = c.write.DeleteRange(refusalAt(change.Delivery, change.ForgetFrom), refusalAt(change.Delivery, math.MaxInt64), nil)
	}
	for _, r := range change.Rows {
		err = errors.Join(err, c.write.Set(refusalAt(change.Delivery, r.Row), []byte(r.Reason), nil))
	}
	return err
}
