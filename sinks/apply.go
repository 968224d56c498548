package sinks

import (
	"context"
	"slices"

	"sluice/sinks/internal/target"
)

// A Diff is changes to the rows of a user's own table.
type Diff struct {
	// Digest has 64 characters, and is the same only for the same changes.
	Digest string
	// Keys is how many of the leading columns are the key. No key is null, or in two rows.
	Keys int
	// Passes are applied in order. Each row belongs to one of them.
	Passes []Pass
	// Again applies a diff that the ledger already has. Abandon gives up another diff that is partly applied.
	Again, Abandon bool
}

// A Pass is the rows of a diff that change in one way.
type Pass struct {
	// Delete means that its rows are deleted, and that Source gives only their keys. Otherwise they are upserted.
	Delete bool
	Rows   int
	// Source visits all rows of the diff, and wants those of the pass.
	Source Source
}

// An Outcome is what [Sink.Apply] has found, besides the counts in its job's progress.
type Outcome struct {
	// Replayed means that the table's last diff is this one, so nothing was written.
	Replayed bool
	// Undecided says why nothing was written, if that needs [Diff.Again] or [Diff.Abandon].
	Undecided string
	// Refusals are the first rows that this job found refused. Their reasons have no whole phone number.
	Refusals []Refusal
}

// maxRefusals bounds the memory and the answer of a diff that fails in every row.
const maxRefusals = 1000

// Apply starts a job that applies a diff, or resumes it from its position in the ledger. It is paced as a load is.
// l has a database's address, the table, the columns, the zone, the number of rows, and a name as its Batch.
// The outcome is valid once the job has ended. The job's error may be a [Misfit] or a [WrongTable].
func (s *Sink) Apply(ctx context.Context, l Load, d Diff) (*Job, *Outcome) {
	a := &applier{Diff: d, rows: int64(l.Rows)}
	l.ID, l.Journal = d.Digest[:loadIDSize], a
	return s.start(l, s.settings.Lane(l.Rows), func(j *Job) error {
		defer a.renumber()
		j.session.LookOnly = true
		return j.inLane(ctx, func(c *connection) error { return a.apply(ctx, c) })
	}), &a.Outcome
}

// An applier is what a job that applies a diff keeps from one connection to the next. It is also the job's [Journal].
// Positions run through the passes: the nth pass gives a row its number plus n times the diff's rows.
type applier struct {
	Diff
	Outcome
	rows  int64
	entry string // its id in the ledger, once it has chosen one
}

func (a *applier) apply(ctx context.Context, c *connection) error {
	if _, err := c.job.acquire(ctx, 0); err != nil {
		return err
	}
	err := c.call(ctx, func(ctx context.Context) (err error) {
		c.plan, err = a.plan(ctx, c.conn, c.job.load)
		return err
	})
	if err != nil || a.rows == 0 { // all empty diffs are alike, so the ledger must not know one
		return err
	}
	if err := a.claim(ctx, c); err != nil || a.Undecided != "" {
		return err
	}
	c.reportCounts()
	switch c.at.phase {
	case phaseReady:
		return nil
	case phaseWithdrawn:
		return target.Errorf(target.Fatal, "another sluice apply has abandoned this diff: extract the table, and make a new diff from that")
	}
	if err := a.Rewind(c.at.lastRow); err != nil {
		return err
	}
	whole, seen := c.plan, 0
	for i, pass := range a.Passes {
		seen += pass.Rows
		if c.at.loaded+c.at.refused >= int64(seen) {
			continue
		}
		c.plan = a.planPass(*whole, i, seen)
		if err := c.writeRows(ctx, c.table.Name); err != nil {
			return err
		}
	}
	return c.setPhase(ctx, phaseReady)
}

// planPass narrows a plan to one pass. seen counts the rows of all passes up to its end.
func (a *applier) planPass(p plan, at, seen int) *plan {
	pass, l, offset := a.Passes[at], *p.Load, int64(at)*a.rows
	l.Rows = seen
	l.Source = func(ctx context.Context, after int64, visit func(Run) error) error {
		return pass.Source(ctx, max(after-offset, 0), func(run Run) error {
			run.First += offset
			return visit(run)
		})
	}
	p.Load, p.merge = &l, &merge{applier: a, deletes: pass.Delete}
	return &p
}

// A merge is how a writer changes rows by their key, in place of inserting them.
type merge struct {
	*applier
	deletes bool
}

// write returns how many rows count as written. A row that already is as it should be does.
func (m *merge) write(ctx context.Context, c *connection, rows []target.Row) (int64, error) {
	merger := c.conn.(target.Merger)
	if m.deletes {
		return int64(len(rows)), merger.Delete(ctx, c.table.Name, c.columns[:m.Keys], rows)
	}
	written, err := merger.Upsert(ctx, c.table.Name, c.columns, m.Keys, rows)
	if m.Keys == len(c.columns) {
		written = int64(len(rows))
	}
	return written, err
}

// checkTable fails if the diff no longer fits the table.
func (m *merge) checkTable(ctx context.Context, c *connection) error {
	return c.call(ctx, func(ctx context.Context) error {
		_, err := m.plan(ctx, c.conn, c.job.load)
		return err
	})
}

func (*applier) Begin() error { return nil }

func (a *applier) Rewind(after int64) error {
	a.Refusals = slices.DeleteFunc(a.Refusals, func(r Refusal) bool { return r.Row > after })
	return nil
}

func (a *applier) SetAside(rows []Refusal) error {
	for _, r := range rows[:min(len(rows), maxRefusals-len(a.Refusals))] {
		a.Refusals = append(a.Refusals, Refusal{r.Row, redactMessage(r.Reason)})
	}
	return nil
}

// renumber turns the refusals' positions into the numbers of their rows.
func (a *applier) renumber() {
	for i, r := range a.Refusals {
		a.Refusals[i].Row = (r.Row-1)%a.rows + 1
	}
	slices.SortFunc(a.Refusals, func(x, y Refusal) int { return int(x.Row - y.Row) })
}
