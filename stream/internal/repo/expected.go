package repo

import (
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/settings"
)

// The states of an [ExpectedList], beside [batch.StatusHeld] and [batch.StatusRefused].
const (
	StateIn      = "in"
	StateAwaited = "awaited"
	StateLate    = "late"
)

// An ExpectedList says whether a sender's list for one period has come.
type ExpectedList struct {
	Profile string `json:"profile"`
	Sender  string `json:"sender"`
	State   string `json:"state"`
	// From and To are the period's first and last day. From Due on, a list that is not in is Late, also if it is held or refused.
	From string    `json:"from"`
	To   string    `json:"to"`
	Due  time.Time `json:"due"`
	Late bool      `json:"late"`
	// Batches has those that are in, or else those that are held.
	Batches []string  `json:"batches"`
	Arrived time.Time `json:"arrived,omitzero"` // the last time
	Reason  string    `json:"reason,omitempty"` // why it is held or refused
	// Code and Values are those of the refusal.
	Code   string        `json:"code,omitempty"`
	Values *fault.Values `json:"values,omitempty"`
}

// A refusal is the last list that an expected sender was refused.
type refusal struct {
	Day    arrow.Date32  `json:"day"`
	Time   time.Time     `json:"time"`
	Reason string        `json:"reason"`
	Code   string        `json:"code,omitempty"`
	Values *fault.Values `json:"values,omitempty"`
}

func refusalNote(profile, sender string) string {
	return "refusal/" + profile + "/" + strings.ToLower(sender)
}

// NoteRefusal records that a sender's list for a day was refused. reason must hold no number.
func (tx *Tx) NoteRefusal(profile string, refused batch.Receipt, day arrow.Date32, reason string) error {
	return tx.SetNote(refusalNote(profile, refused.Sender), refusal{day, tx.Time, reason, refused.Code, refused.Values})
}

// IsList reports whether a batch is a list that a sender has sent.
func (s Summary) IsList() bool { return !s.History && s.Pool == 0 }

// Expected returns a line for each sender that a profile expects, in the period that has a day.
func (r *Repo) Expected(c *settings.Config, profile string, day arrow.Date32) (lists []ExpectedList, _ error) {
	expect := c.Profiles[profile].Expect
	first, last := expect.Every.Around(day)
	arrived, err := r.Summaries(func(s Summary) bool { return s.Profile == profile && s.IsList() && s.Day >= first && s.Day <= last })
	if err != nil {
		return nil, err
	}
	for _, sender := range expect.Senders {
		l := ExpectedList{
			Profile: profile, Sender: sender, State: StateAwaited, Batches: []string{},
			From: settings.FormatDay(first), To: settings.FormatDay(last), Due: expect.Due(day, c.Zone),
		}
		var refused refusal
		if _, err := r.Note(refusalNote(profile, sender), &refused); err != nil {
			return nil, err
		}
		if refused.Day >= first && refused.Day <= last {
			l.State, l.Arrived, l.Reason = batch.StatusRefused, refused.Time, refused.Reason
		}
		own := slices.DeleteFunc(slices.Clone(arrived), func(s Summary) bool { return !strings.EqualFold(s.Sender, sender) })
		l.update(own, refused.Time)
		if l.State == batch.StatusRefused {
			l.Code, l.Values = refused.Code, refused.Values
		}
		l.Late = l.State != StateIn && !c.Now().Before(l.Due)
		if l.Late && l.State == StateAwaited {
			l.State = StateLate
		}
		lists = append(lists, l)
	}
	return lists, nil
}

// update applies a sender's batches. Any batch that is in outranks one that is held, and that outranks a refusal.
func (l *ExpectedList) update(batches []Summary, refused time.Time) {
	for _, s := range batches {
		state := map[string]string{batch.StatusDone: StateIn, batch.StatusHeld: batch.StatusHeld}[s.Status]
		switch {
		case state == "" && l.State == batch.StatusRefused && !s.Committed.Before(refused): // the list that followed the refusal was undone
			l.State, l.Arrived, l.Reason = StateAwaited, time.Time{}, ""
		case state == "", state == batch.StatusHeld && l.State == StateIn:
		case state != l.State:
			l.State, l.Batches, l.Arrived, l.Reason = state, []string{s.ID}, s.Committed, s.Error
		default:
			l.Batches, l.Arrived, l.Reason = append(l.Batches, s.ID), s.Committed, s.Error
		}
	}
}
