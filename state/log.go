package state

import (
	"encoding/binary"
	"encoding/json"
	"math"
)

// EachLog visits the [Delta.Log] of each delta that has one, newest first, until visit returns false.
func (s *Store) EachLog(visit func(seq uint64, log json.RawMessage) bool) error {
	logs, err := newIterator(s.db, logKey.numbered(0), logKey.numbered(math.MaxUint64))
	if err != nil {
		return err
	}
	for ok := logs.Last(); ok; {
		ok = visit(binary.BigEndian.Uint64(logs.Key()[1:]), logs.Value()) && logs.Prev()
	}
	return logs.Close()
}

// Log returns the [Delta.Log] of one delta, or nil.
func (s *Store) Log(seq uint64) (log json.RawMessage, err error) {
	_, err = getJSON(s.db, logKey.numbered(seq), &log)
	return log, err
}
