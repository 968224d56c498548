package state

import "encoding/json"

// A Sink is an operator's overrides for one sink, such as a pause.
type Sink struct {
	Name string `json:"name"`
	// Record is the caller's data. The store does not read it.
	Record json.RawMessage `json:"record"`
}

// Sinks returns each sink's record, by name.
func (s *Store) Sinks() (map[string]json.RawMessage, error) {
	return readRecords(s.db, sinkKey, "")
}
