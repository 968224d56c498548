package cluster

import (
	"encoding/json"
	"errors"
	"slices"
	"time"
)

// The cluster's own records are notes in the state. Their keys have its id, so a restored backup founds a cluster without them.
const (
	// nodesNote lists the names of the nodes that may have a copy of the state.
	nodesNote = "nodes"
	// sinksNote lists the sinks in the order in which they were given partitions of the tasks topic.
	sinksNote = "sinks"
	// scrubNote is a [scrubRequest]. It is there until every copy has met it.
	scrubNote = "scrub"
)

// A scrubRequest asks every copy of the state to keep no trace of what was dropped up to the delta Seq.
type scrubRequest struct {
	Seq   uint64    `json:"seq"`
	Since time.Time `json:"since"`
	// Met lists the nodes that have, for a later leader that has not heard it from them.
	Met []string `json:"met,omitempty"`
}

func (n *Node) noteKey(name string) string { return "cluster/" + n.identity.Load().ID + "/" + name }

// readNote returns the zero value for a note that is absent.
func readNote[Value any](n *Node, name string) (value Value, _ error) {
	key := n.noteKey(name)
	notes, err := n.store.Notes(key)
	if err == nil && notes[key] != nil {
		err = json.Unmarshal(notes[key], &value)
	}
	return value, err
}

// addToList appends the names that a note's list lacks, and returns the list.
func (t *Term) addToList(note string, names []string) ([]string, error) {
	read := func() (list []string, changed bool, err error) {
		list, err = readNote[[]string](t.session.Node, note)
		for _, name := range names {
			if !slices.Contains(list, name) {
				list, changed = append(list, name), err == nil
			}
		}
		return list, changed, err
	}
	if list, changed, err := read(); !changed { // as a rule, so do without the lock
		return list, err
	}
	tx := t.Repo.Begin()
	defer tx.End()
	list, _, err := read()
	if err := errors.Join(err, tx.SetNote(t.session.noteKey(note), list)); err != nil {
		return nil, err
	}
	return list, tx.Commit()
}
