package repo

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sluice/stream/internal/redact"
)

// A line of the change log never changes, so the numbers that it is about are in a note, from which an erasure removes them.
const (
	loggedNotes = "logged/"
	// maxLogged bounds a note. A change of more numbers is found through the DND list, as an import is.
	maxLogged = 20
)

// LoggedNumbers are the numbers and persons that a line of the change log is about.
type LoggedNumbers struct {
	Numbers numberList `json:"numbers"`
	Erased  int        `json:"erased,omitempty"` // how many more there were
}

// Masked describes them without any whole number, and with no digit of an erased one.
func (l LoggedNumbers) Masked() string {
	var parts []string
	if len(l.Numbers) > 0 {
		parts = append(parts, redact.Numbers(l.Numbers...))
	}
	if l.Erased > 0 {
		parts = append(parts, fmt.Sprint(l.Erased, " erased"))
	}
	return strings.Join(parts, ", ")
}

func loggedNote(seq uint64) string { return fmt.Sprintf("%s%020d", loggedNotes, seq) }

// LogChangeOf is [Tx.LogChange] for a change whose subject is some ascending numbers.
func (tx *Tx) LogChangeOf(action string, numbers []uint64, detail string) error {
	if len(numbers) > maxLogged {
		tx.LogChange(action, redact.Numbers(numbers...), detail)
		return nil
	}
	tx.LogChange(action, "", detail)
	return tx.SetNote(loggedNote(tx.Seq), LoggedNumbers{Numbers: numbers})
}

// LoggedNumbers returns those of a line that [Tx.LogChangeOf] wrote, and nothing for any other line.
func (r *Repo) LoggedNumbers(seq uint64) (logged LoggedNumbers, _ error) {
	_, err := r.Note(loggedNote(seq), &logged)
	return logged, err
}

// EraseFromLog removes a number from every line of the change log.
func (tx *Tx) EraseFromLog(number uint64) error {
	notes, err := tx.repo.Store.Notes(loggedNotes)
	if err != nil {
		return err
	}
	for key, note := range notes {
		var logged LoggedNumbers
		if err := json.Unmarshal(note, &logged); err != nil {
			return err
		}
		at := slices.Index(logged.Numbers, number)
		if at < 0 {
			continue
		}
		if err := tx.SetNote(key, LoggedNumbers{slices.Delete(logged.Numbers, at, at+1), logged.Erased + 1}); err != nil {
			return err
		}
	}
	return nil
}
