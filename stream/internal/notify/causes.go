package notify

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"sluice/stream/internal/batch"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// A cause is something that lasts, and that a webhook is told of once.
type cause struct {
	repo.Event
	since time.Time // for work that may be stuck, when it last moved
}

// causes are by a key that stays the same for as long as they last.
type causes map[string]cause

// add hashes the key, which may hold the name of a file.
func (c causes) add(e repo.Event, since time.Time, key ...any) {
	c[fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendln(nil, e.Event, key)))] = cause{e, since}
}

// A WaitingInput is an input that a source has seen, and that is not a batch yet.
type WaitingInput struct {
	Name, Reason string
	Bytes        int64
}

func (s *Service) findCauses(waiting []WaitingInput) (causes, error) {
	found, moves := causes{}, &movement{before: s.State.progress, now: map[string]progress{}, time: s.Config.Now()}
	err := errors.Join(s.findHeld(found), s.findLate(found), s.findDeliveries(found, moves), s.findRefused(found), s.findPending(found))
	for _, in := range waiting {
		text := fmt.Sprintf("%s is stuck, and waits %s", redact.Text(in.Name), redact.Text(in.Reason))
		found.add(repo.Event{Event: settings.EventStuck, Text: text}, moves.since("input "+in.Name, in.Bytes), "input", in.Name)
	}
	s.State.progress = moves.now
	return found, err
}

func (s *Service) findHeld(found causes) error {
	held, err := s.Repo.Summaries(func(b repo.Summary) bool { return b.Status == batch.StatusHeld })
	for _, b := range held {
		text := fmt.Sprintf("batch %s is held: %s", b.ID, b.Error)
		found.add(repo.Event{Event: settings.EventHeld, Text: text, Profile: b.Profile, Sender: b.Sender, Batch: b.ID}, time.Time{}, b.Version)
	}
	return err
}

func (s *Service) findLate(found causes) error {
	today := s.Config.Today()
	for name, p := range s.Config.Profiles {
		if p.Expect == nil {
			continue
		}
		lists, err := s.Repo.Expected(s.Config, name, today)
		if first, _ := p.Expect.Every.Around(today); err == nil && first == today && s.Config.DayOf(p.Expect.Due(today-1, s.Config.Zone)) == today {
			var last []repo.ExpectedList // a list that is due at the end of its period is late only in the next one
			last, err = s.Repo.Expected(s.Config, name, today-1)
			lists = append(lists, last...)
		}
		if err != nil {
			return err
		}
		for _, l := range lists {
			if l.Late {
				text := fmt.Sprintf("%s is late: its list for %s from %s to %s was due before %s", l.Sender, name, l.From, l.To, l.Due.Format("2006-01-02 15:04"))
				found.add(repo.Event{Event: settings.EventLate, Text: text, Profile: name, Sender: l.Sender}, time.Time{}, name, l.Sender, l.From)
			}
		}
	}
	return nil
}

// findDeliveries finds the deliveries that have failed. It judges progress by sink, since a batch may rightly wait long for its lane.
func (s *Service) findDeliveries(found causes, moves *movement) error {
	open, err := s.Repo.AllOpen()
	done, reasons := map[string]int64{}, map[string]string{}
	for _, r := range open {
		for _, d := range s.Dispatcher.BriefReceipt(r).Deliveries {
			switch {
			case d.Error != "":
				text := fmt.Sprintf("batch %s has failed in %s of %s: %s", r.ID(), d.Table, d.Sink, d.Error)
				e := repo.Event{Event: settings.EventFailed, Text: text, Profile: r.Receipt.Profile, Sender: r.Receipt.Sender, Batch: r.ID(), Sink: d.Sink}
				found.add(e, time.Time{}, d.Load, d.Sink, d.Table)
			case d.Status == batch.StatusDelivering && !strings.HasPrefix(d.Waiting, "paused"):
				done[d.Sink] += int64(d.Loaded + d.Refused + d.Skipped)
				reasons[d.Sink] = cmp.Or(reasons[d.Sink], d.Waiting)
			}
		}
	}
	for sink, rows := range done {
		text := fmt.Sprintf("the loads into %s are stuck: %s", sink, cmp.Or(reasons[sink], "see sluice sink list"))
		found.add(repo.Event{Event: settings.EventStuck, Text: text, Sink: sink}, moves.since("sink "+sink, rows), "sink", sink)
	}
	return err
}

// findRefused finds the deliveries that have ended with every row refused. To a person, those have failed.
func (s *Service) findRefused(found causes) error {
	records, err := s.Dispatcher.WithRefusedRows()
	for _, r := range records {
		for _, d := range r.Deliveries {
			if d.RefusedAll() {
				text := fmt.Sprintf("batch %s has failed in %s of %s: every row was refused", r.ID(), d.Target.Table, d.Target.Sink)
				e := repo.Event{Event: settings.EventFailed, Text: text, Profile: r.Receipt.Profile, Sender: r.Receipt.Sender, Batch: r.ID(), Sink: d.Target.Sink}
				found.add(e, time.Time{}, "refused", d.Key())
			}
		}
	}
	return err
}

// findPending finds the sinks that lack a withdrawal or a removal. A pause is no excuse, because those rows may still be called.
func (s *Service) findPending(found causes) error {
	changes, err := s.Dispatcher.Pending()
	oldest := map[string]batch.PendingChange{}
	for _, c := range changes {
		if other, has := oldest[c.Sink]; !c.Hidden && !c.Since.IsZero() && (!has || c.Since.Before(other.Since)) {
			oldest[c.Sink] = c
		}
	}
	for sink, c := range oldest {
		text := fmt.Sprintf("a withdrawal or removal in batch %s is stuck, and has not reached %s of %s: %s", c.Batch, c.Table, sink, c.Reason)
		found.add(repo.Event{Event: settings.EventStuck, Text: text, Batch: c.Batch, Sink: sink}, c.Since, "pending", sink)
	}
	return err
}

// progress is how far some work has come, and since when.
type progress struct {
	amount int64
	since  time.Time
}

// A movement compares the progress of one pass with that of the pass before.
type movement struct {
	before, now map[string]progress
	time        time.Time
}

func (m *movement) since(work string, amount int64) time.Time {
	p, known := m.before[work]
	if !known || p.amount != amount {
		p = progress{amount, m.time}
	}
	m.now[work] = p
	return p.since
}
