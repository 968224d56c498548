package deliver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sluice/rules"
	"sluice/sinks"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// A pendingChange also says whether waiting for it is of any use.
type pendingChange struct {
	batch.PendingChange
	running bool          // something in this process works on it, and is not paused
	stalled time.Duration // for how long that has made no progress
}

// showTask fills in what a running task says.
func (p *Dispatcher) showTask(c *pendingChange, t *task) {
	reason, stalled := p.tasks.waiting(t)
	if strings.HasPrefix(reason, "paused") {
		if controls, _ := p.Controls(); controls[t.sink].PausedAt(p.config.Now()) {
			c.Reason, c.running = reason, false
			return
		}
		reason, stalled = "", 0 // the job has not seen the end of the pause yet
	}
	c.Reason, c.stalled, c.running = cmp.Or(reason, "in progress"), stalled, true
}

// pendingOf returns the amendments and removals that a batch's targets have not confirmed.
func (p *Dispatcher) pendingOf(r *batch.Record) (all []pendingChange) {
	for _, d := range r.Deliveries {
		if !d.Pending() {
			continue
		}
		shown := p.describe(r, d)
		c := pendingChange{PendingChange: batch.PendingChange{
			Sink: shown.Sink, Table: shown.Table, Batch: r.ID(), Status: shown.Status, Reason: cmp.Or(shown.Error, shown.Waiting), Since: d.Since, Hidden: d.Hidden,
		}}
		if running, _ := p.tasks.find(r.ID(), d.Key()); running != nil {
			p.showTask(&c, running)
			c.Reason, c.Hidden = cmp.Or(d.Error, c.Reason), c.Hidden || running.job.Progress().Hidden
		}
		rows := map[string]int{batch.KindRemoval: shown.Loaded - shown.Removed}
		if d.Status != batch.StatusRemoving {
			rows = p.dueRows(r, d)
		}
		for _, kind := range slices.Sorted(maps.Keys(rows)) {
			c.Kind, c.Rows = kind, rows[kind]
			all = append(all, c)
		}
	}
	return all
}

// dueRows counts the rows that an amending target must change, by the kind of change. It returns at least one kind.
func (p *Dispatcher) dueRows(r *batch.Record, d *batch.DeliveryState) map[string]int {
	rows := map[string]int{}
	if overlay, err := p.repo.Overlay(r); err == nil { // otherwise the task reports the error
		for _, row := range overlay.Due(d.Amended) {
			rows[batch.PendingKind(overlay.KindOf(row))]++
		}
	}
	if len(rows) == 0 {
		rows[batch.KindWithdrawal] = 0
	}
	return rows
}

// pendingSearch returns the targets that may have rows which a search has not found yet.
func (p *Dispatcher) pendingSearch(s *repo.Search, c *repo.Candidate, r *batch.Record) (all []pendingChange) {
	for _, d := range r.Deliveries {
		outOfReach := !canSearch(r, d) && (!r.HasFile() || s.Kind == batch.Erased)
		if !d.Live() || s.Kind == batch.WithdrawnQuietly || tableSearched(c, d) || outOfReach {
			continue
		}
		change := pendingChange{running: p.tasks.isSearching(tableKey(s, d)), PendingChange: batch.PendingChange{
			Sink: d.Target.Sink, Table: d.Target.Table, Batch: r.ID(), Kind: batch.PendingKind(s.Kind),
			Rows: c.Contacts, Status: batch.StatusSearching, Reason: "its rows are being searched for", Since: s.Since,
		}}
		running, _ := p.tasks.find("", tableKey(s, d))
		switch {
		case running != nil:
			p.showTask(&change, running)
		case c.Tables[d.Key()] != "":
			change.Status, change.Reason = batch.StatusFailed, c.Tables[d.Key()]
		case c.FileError != "" && !canSearch(r, d):
			change.Status, change.Reason = batch.StatusFailed, c.FileError
		}
		all = append(all, change)
	}
	return all
}

// pending returns what is left to do for the batches that wanted is true for, and every removal whose rows may still be in a view.
// readingFiles means that a search is still reading stored files for those batches. With start, it first starts what is idle.
func (p *Dispatcher) pending(wanted func(id string) bool, start bool) (all []pendingChange, readingFiles bool, _ error) {
	tx := p.repo.Begin() // a task ends and its successor starts under the lock, so we never see a false idle
	defer tx.End()
	searches, searchErr := p.repo.Searches()
	records, err := p.repo.AllOpen()
	if err := cmp.Or(err, searchErr); err != nil {
		return nil, false, err
	}
	for _, r := range records {
		if start && wanted(r.ID()) {
			p.DispatchPending(tx, r)
		}
		for _, c := range p.pendingOf(r) {
			if wanted(r.ID()) || c.Status == batch.StatusRemoving && !c.Hidden {
				all = append(all, c)
			}
		}
	}
	for _, s := range searches {
		for _, c := range s.Left {
			if !wanted(c.ID) {
				continue
			}
			r, err := p.repo.FindVersion(c.ID, c.Version)
			if err != nil {
				return nil, false, err
			} else if r != nil {
				all = append(all, p.pendingSearch(s, c, r)...)
			}
			readingFiles = readingFiles || p.tasks.isSearching(filesKey(s))
		}
	}
	return all, readingFiles, nil
}

// Pending returns every withdrawal, erasure and removal that a target has not confirmed.
func (p *Dispatcher) Pending() ([]batch.PendingChange, error) {
	all, _, err := p.pending(func(string) bool { return true }, false)
	return published(all), err
}

// How long an answer waits for a target that makes no progress.
const patience = 5 * time.Second

// AwaitPending is [Dispatcher.Pending], but first waits while any of those changes makes progress.
func (p *Dispatcher) AwaitPending(ctx context.Context) ([]batch.PendingChange, error) {
	return p.awaitPending(ctx, patience, func(string) bool { return true })
}

func published(all []pendingChange) []batch.PendingChange {
	changes := []batch.PendingChange{}
	for _, c := range all {
		changes = append(changes, c.PendingChange)
	}
	return changes
}

// awaitPending waits while any pending change makes progress, or has stalled for no longer than maxStall. It returns those that are left.
func (p *Dispatcher) awaitPending(ctx context.Context, maxStall time.Duration, wanted func(id string) bool) ([]batch.PendingChange, error) {
	for {
		ended := p.tasks.anyEnd()
		left, readingFiles, err := p.pending(wanted, true)
		moving := slices.ContainsFunc(left, func(c pendingChange) bool { return c.running && !c.Hidden && (c.stalled == 0 || c.stalled < maxStall) })
		if err != nil || !moving && !readingFiles || ctx.Err() != nil {
			return published(left), err
		}
		select {
		case <-ended:
		case <-ctx.Done():
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// A Result says how far a change to the DND list has reached back.
type Result struct {
	// Confirmed counts the rows that the change has amended, and that no target still has unchanged.
	// LeftInTargets counts those that it has amended only in the state, on purpose.
	Confirmed, LeftInTargets int
	// Batches has those with amended rows, and those whose targets lack an earlier amendment.
	Batches []string
	Pending []batch.PendingChange
	// Unreachable names the targets that may have the numbers, and in which sluice cannot find them.
	Unreachable []string
}

// Converge takes a search that has been committed, and waits while the targets of its batches, and of those in more, make progress.
// If ctx ends or a target stalls, the work goes on in the background, and the result lists it as pending.
func (p *Dispatcher) Converge(ctx context.Context, s *repo.Search, more ...string) (result Result, err error) {
	wanted := map[string]bool{}
	for _, id := range more {
		wanted[id] = true
	}
	for _, c := range s.Candidates {
		wanted[c.ID] = true
	}
	open, err := p.repo.Store.OpenBatches()
	for _, b := range open {
		if wanted[b.ID] && s.Kind != batch.WithdrawnQuietly {
			err = errors.Join(err, p.withRecord(b.ID, p.retryPending))
		}
	}
	if err := errors.Join(err, p.startSearches(always)); err != nil {
		return result, err
	}
	anyBatch, err := p.hasErased(s)
	if err != nil {
		return result, err
	}
	if result.Pending, err = p.awaitPending(ctx, patience, func(id string) bool { return anyBatch || wanted[id] }); err != nil {
		return result, err
	}
	for _, c := range s.Candidates {
		r, err := p.repo.FindVersion(c.ID, c.Version)
		if err == nil && r != nil {
			err = p.addToResult(&result, s, r)
		}
		if err != nil {
			result.Unreachable = append(result.Unreachable, fmt.Sprintf("batch %s: %s", c.ID, fault.Message(err)))
		}
	}
	if s.Kind == batch.Withdrawn && len(s.Numbers) > 0 && p.AwaitsRecovery() {
		result.Unreachable = append(result.Unreachable, "any loads that came after the backup from which this state was restored, until sluice recover has read them back")
	}
	slices.Sort(result.Unreachable)
	result.Unreachable = slices.Compact(result.Unreachable)
	return result, nil
}

// hasErased reports whether a withdrawal names an erased person. The state no longer knows their batches, so any pending change may be theirs.
func (p *Dispatcher) hasErased(s *repo.Search) (bool, error) {
	if s.Kind != batch.Withdrawn || len(s.Numbers) == 0 {
		return false, nil
	}
	erased, err := p.repo.ErasedNumbers()
	return slices.ContainsFunc(erased, func(number uint64) bool {
		_, found := slices.BinarySearch(s.Numbers, number)
		return found
	}), err
}

func (p *Dispatcher) addToResult(result *Result, s *repo.Search, r *batch.Record) error {
	overlay, err := p.repo.Overlay(r)
	if err != nil {
		return err
	}
	rows := 0
	for _, a := range overlay.List {
		if a.Cause == s.Seq && a.Kind == s.Kind && s.Seq != 0 {
			rows += len(a.Rows)
		}
	}
	pending := slices.ContainsFunc(result.Pending, func(c batch.PendingChange) bool { return c.Batch == r.ID() })
	if rows > 0 || pending && s.Kind != batch.WithdrawnQuietly {
		result.Batches = append(result.Batches, r.ID())
	}
	switch {
	case s.Kind == batch.WithdrawnQuietly && slices.ContainsFunc(r.Deliveries, (*batch.DeliveryState).Live):
		result.LeftInTargets += rows
	case !pending:
		result.Confirmed += rows
	}
	for _, d := range r.Deliveries {
		address, _ := sinks.ParseAddress(d.URL)
		switch {
		case !d.Live():
		case !r.HasFile() && !canSearch(r, d):
			result.Unreachable = append(result.Unreachable, settings.Title(d.Target)+", for the batches whose stored rows have been purged: it cannot be searched by audit_phone")
		case !r.HasFile() && r.Profile.Person != "" && slices.ContainsFunc(s.Numbers, rules.IsPerson):
			result.Unreachable = append(result.Unreachable, settings.Title(d.Target)+", for any numbers of the person that only purged batches had: it cannot be searched by person")
		case s.Kind == batch.Restored && rows > 0 && (address.IsKafka() || d.Skipped > 0):
			result.Unreachable = append(result.Unreachable, fmt.Sprintf("%s, for the rows of batch %s that it does not have: sluice batch deliver %[2]s --again loads them", settings.Title(d.Target), r.ID()))
		}
	}
	return nil
}
