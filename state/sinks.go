package state

import "encoding/json"

// A Sink is what an operator has said about one, such as a pause.
type Sink struct {
	Name string `json:"name"`
	// Record is the caller's own account.
	Record json.RawMessage `json:"record"`
}

// Sinks returns those that have a record, by name.
func (s *Store) Sinks() (map[string]json.RawMessage, error) {
	return readRecords(s.db, sinkKey, "")
}
