package deliver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"sluice/sinks"
	"sluice/stream/internal/diff"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/settings"
)

// ApplyOptions need a Sink, a Table and a Key.
type ApplyOptions struct {
	Sink, Table string // Sink is a name or a URL
	Key         []string
	// ChangeColumn names the column that says what changed. The default is change.
	ChangeColumn string
	Input        formats.Input
	// Raw means that CSV was written without the protection against formulas, so a leading quote is data.
	Raw bool
	// Again applies a diff that the table has had before. Abandon gives up another diff that is partly applied.
	Again, Abandon bool
}

// Changes are a diff whose changes and keys have been checked.
type Changes struct {
	sinks.Diff
	File    string
	Columns []sinks.Column // the key's first, and without the column of changes
	Counts  [diff.Kinds]int
}

// DiffProgress is how far a diff has been applied, by this run and by earlier ones.
type DiffProgress struct {
	File    string `json:"file"`
	Table   string `json:"table"`
	Rows    int    `json:"rows"`
	Applied int    `json:"applied"`
	Refused int    `json:"refused"`
	// RowsPerSecond and Waiting are set only while it is under way.
	RowsPerSecond int    `json:"rows_per_second,omitempty"`
	Waiting       string `json:"waiting,omitempty"`
}

// Applied is what has become of a diff.
type Applied struct {
	DiffProgress
	Sink   string `json:"sink"`
	Status string `json:"status"`
	// Inserts, Updates and Deletes count the rows of the file.
	Inserts int `json:"inserts"`
	Updates int `json:"updates"`
	Deletes int `json:"deletes"`
	// Replayed means that an earlier run had finished it, and this one wrote nothing.
	Replayed bool `json:"replayed"`
	// Message has the cause and the next step, unless the status is done.
	Message string `json:"message,omitempty"`
	// Refusals are up to 1,000 of the rows that were refused in this run.
	Refusals []RefusedRow `json:"refusals,omitempty"`
}

// A RefusedRow is a row of a diff that the table would not take. Rows count from 1, after any header.
type RefusedRow struct {
	Row    int64  `json:"row"`
	Reason string `json:"reason"`
}

// The values of [Applied.Status].
const (
	ApplyDone       = "done"
	ApplyIncomplete = "incomplete" // all rows but the refused ones are applied
	ApplyUndecided  = "undecided"  // nothing was written
)

// RouteOfDiff checks the options, and returns the route to their table.
func (p *Dispatcher) RouteOfDiff(o ApplyOptions) (r settings.Route, err error) {
	switch {
	case p.config.Clustered:
		return r, fault.Usagef("a cluster cannot apply a diff within its sinks' rate limits: run sluice apply with another --state, and a --config that has no cluster and gives the sink a rate of its own")
	case o.Sink == "" || o.Table == "":
		return r, fault.Usagef("name the database with --sink, and the table with --table")
	case len(o.Key) == 0 || slices.Contains(o.Key, ""):
		return r, fault.Usagef("say which columns tell one row from another, with --key")
	}
	if r, err = settings.FindSink(p.config.Settings, o.Sink); err != nil {
		return r, err
	} else if !r.Address.IsDatabase() {
		return r, fault.Usagef("the sink %s is no database: a diff can be applied only in Oracle, PostgreSQL or SQLite", r.Sink)
	}
	r.Table = o.Table
	for _, name := range p.config.ProfileNames() {
		targets, _ := settings.Routes(p.config.Settings, p.config.Profiles[name], "", "", "") // the settings are valid
		if slices.ContainsFunc(targets, func(t settings.Route) bool { return t.SameTable(r.Address.Database(), o.Table) }) {
			return r, fault.Usagef("%v is a target of the profile %s, and only an audit may put rows there: use sluice run, or name a table of your own", r, name)
		}
	}
	return r, nil
}

// Apply applies a diff at its sink's pace, until it is finished or ctx ends. Only the table's ledger
// has its progress, so nothing but the same call resumes it.
func (p *Dispatcher) Apply(ctx context.Context, r settings.Route, o ApplyOptions, c Changes) (Applied, error) {
	if err := p.holdOpen(); err != nil {
		return Applied{}, err
	}
	defer p.tasks.running.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.tasks.ctx, cancel)()
	load := p.NewLoad(r, c.File)
	load.Columns, load.Rows = c.Columns, c.Counts[diff.Insert]+c.Counts[diff.Update]+c.Counts[diff.Delete]
	c.Again, c.Abandon = o.Again, o.Abandon
	var outcome *sinks.Outcome
	t, err := p.startTableJob(r, rand.Text(), func(sink *sinks.Sink) (job *sinks.Job) {
		job, outcome = sink.Apply(ctx, load, c.Diff)
		return job
	})
	if err != nil {
		return Applied{}, err
	}
	p.tasks.setDiff(t, DiffProgress{File: c.File, Table: r.Table, Rows: load.Rows})
	err = t.job.Wait()
	a := Applied{DiffProgress: t.diffProgress(), Sink: r.Sink, Inserts: c.Counts[diff.Insert], Updates: c.Counts[diff.Update], Deletes: c.Counts[diff.Delete]}
	p.tasks.remove(t)
	if a.Applied > 0 && !outcome.Replayed {
		p.logApplied(a)
	}
	switch {
	case errors.As(err, new(sinks.Misfit)):
		return Applied{}, fault.Code("target_misfit", "sink", r.Sink, "table", r.Table).Refusef("%s: %w", c.File, err)
	case errors.As(err, new(sinks.WrongTable)):
		return Applied{}, fault.Usagef("%s: %w", r.Sink, err)
	case err != nil && ctx.Err() == nil:
		return Applied{}, fmt.Errorf("%v: %w\nOnce that is fixed, the same command goes on from here", r, err)
	case err != nil:
		return Applied{}, err
	}
	return conclude(a, *outcome), nil
}

// holdOpen makes [Dispatcher.Close] wait for the caller, as it does for a task.
func (p *Dispatcher) holdOpen() error {
	tx := p.repo.Begin()
	defer tx.End()
	err := p.tasks.ctx.Err()
	if err == nil {
		p.tasks.running.Add(1)
	}
	return err
}

func conclude(a Applied, outcome sinks.Outcome) Applied {
	a.Status, a.Replayed, a.RowsPerSecond, a.Waiting = ApplyDone, outcome.Replayed, 0, ""
	for _, r := range outcome.Refusals {
		a.Refusals = append(a.Refusals, RefusedRow(r))
	}
	if outcome.Undecided != "" {
		a.Status, a.Message = ApplyUndecided, "nothing was applied, as "+outcome.Undecided
	} else if a.Refused > 0 {
		a.Status = ApplyIncomplete
		a.Message = fmt.Sprintf("the table refused %d of the %d rows: fix the cause, and pass --again, which tries all rows once more and gives the reasons anew", a.Refused, a.Rows)
	}
	return a
}

func (p *Dispatcher) logApplied(a Applied) {
	tx := p.repo.Begin()
	defer tx.End()
	tx.LogChange("apply", a.Sink, fmt.Sprintf("%d of the %d rows of a diff, to table %s", a.Applied, a.Rows, a.Table))
	warnUnsaved(tx.Commit())
}

func (t *task) diffProgress() DiffProgress {
	d, now := *t.diff, t.job.Progress()
	d.Applied, d.Refused, d.RowsPerSecond, d.Waiting = now.Loaded, now.Refused, now.RowsPerSecond, now.Waiting
	return d
}

func (tt *taskTable) setDiff(t *task, d DiffProgress) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	t.diff = &d
}

// diffs returns the diffs that are being applied, by sink.
func (tt *taskTable) diffs() map[string][]DiffProgress {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	all := map[string][]DiffProgress{}
	for _, t := range tt.byKey {
		if t.diff != nil {
			all[t.sink] = append(all[t.sink], t.diffProgress())
		}
	}
	return all
}
