package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/input"
	"sluice/stream/internal/naming"
	"sluice/stream/internal/output"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
	"sluice/stream/internal/table"
)

// TopUpOptions describe a top-up. Every field is optional.
type TopUpOptions struct {
	Batch  string // its id
	Date   string // today by default, or the date of the pool's batch if that is later
	DryRun bool
}

// A topUp takes two audits. The first judges the pool's whole file, and only chooses rows.
// The second is an ordinary audit of those rows, so the new batch stores and delivers no others.
type topUp struct {
	pool   *repo.BatchFile
	rows   []uint64        // those that the first audit drew, from 0
	strata []rules.Stratum // as the first audit saw them
}

// errDrawStale means that the second audit of a top-up has not passed all the rows that the first one drew.
var errDrawStale = errors.New("other changes kept overtaking its draw: run the command again")

// TopUp makes a new batch from another's unsampled rows, to fill the places that are open.
// It uses the profile as it is configured now, and the targets of that batch.
func (s *Service) TopUp(ctx context.Context, id string, o TopUpOptions) (receipt batch.Receipt, err error) {
	if err := (batch.BatchOptions{Batch: o.Batch}).Validate(); err != nil {
		return receipt, err
	}
	s.toppingUp.Lock()
	defer s.toppingUp.Unlock()
	const attempts = 5
	for range attempts {
		if receipt, err = s.attemptTopUp(ctx, id, o); !errors.Is(err, errDrawStale) {
			break
		}
	}
	if err != nil {
		return batch.Receipt{}, err
	}
	return receipt, nil
}

func (s *Service) attemptTopUp(ctx context.Context, id string, o TopUpOptions) (receipt batch.Receipt, _ error) {
	source, err := s.repo.Get(id)
	if err != nil {
		return receipt, err
	}
	if source.Held != nil {
		return receipt, fault.Code("batch_held", "batch", id).Usagef("batch %s is held, so it has drawn nobody yet: approve it first", id)
	}
	id = cmp.Or(source.Receipt.TopUpOf, id)
	if done, found, err := s.replayTopUp(id, o); found || err != nil {
		return done, err
	}
	pool, err := s.repo.OpenRows(ctx, id, output.RowsUnsampled)
	if err != nil {
		return receipt, err
	}
	defer pool.Close()
	r, err := s.startTopUp(ctx, pool, o)
	if err != nil {
		return receipt, err
	}
	keep, err := r.drawTopUp(ctx)
	if err != nil {
		return receipt, err
	}
	draft, err := s.repo.WriteDraft(func(out io.Writer) error { return pool.Parquet.Filter(ctx, out, keep) })
	if err != nil {
		return receipt, err
	}
	defer draft.Discard()
	arrival := input.Arrival{Name: "the top-up of " + id, Parts: []formats.Part{{Name: "drawn.parquet", SectionReader: io.NewSectionReader(draft, 0, draft.Size())}}}
	return s.submit(ctx, *r, arrival, nil).Wait()
}

// replayTopUp answers a top-up whose id is taken.
func (s *Service) replayTopUp(pool string, o TopUpOptions) (_ batch.Receipt, found bool, _ error) {
	tx := s.repo.Begin()
	defer tx.End()
	done, err := s.repo.Find(o.Batch)
	switch {
	case done == nil || err != nil:
		return batch.Receipt{}, false, err
	case done.Receipt.TopUpOf != pool || done.Receipt.Status == batch.StatusUndone:
		return batch.Receipt{}, true, fault.Code("batch_id_taken", "batch", o.Batch).Refusef("there is a batch %s already: choose another --batch", o.Batch)
	case !o.DryRun:
		err = s.dispatcher.Resume(tx, done)
	}
	return s.dispatcher.Replay(done, o.DryRun), true, err
}

func (s *Service) startTopUp(ctx context.Context, pool *repo.BatchFile, o TopUpOptions) (*run, error) {
	name, p, err := s.config.Profile(pool.Receipt.Profile)
	switch {
	case err != nil:
		return nil, err
	case pool.Profile.Sample == nil:
		return nil, fault.Code("no_sample", "batch", pool.ID()).Usagef("batch %s drew no sample, so it has no rows left to draw", pool.ID())
	case p.Sample == nil:
		return nil, fault.Code("no_sample", "batch", pool.ID()).Usagef("profile %s no longer has a sample, so a top-up would release the whole pool: set sample again", name)
	}
	// The rows are read as they were at first. They are also rolled up as they were, so that a report can take them out of the pool.
	p = settings.ForSender(p, pool.Receipt.Sender)
	p.Phone.Column, p.Phone.Country, p.Input = pool.Profile.Phone.Column, pool.Profile.Phone.Country, pool.Profile.Input
	p.Report = rules.Report{By: append([]string{}, pool.Profile.ReportBy()...), Metrics: pool.Profile.Report.Metrics}
	routes, err := s.dispatcher.RoutesOf(slices.DeleteFunc(slices.Clone(pool.Deliveries), func(d *batch.DeliveryState) bool { return d.Replaced }))
	if err != nil {
		return nil, err
	}
	date, err := s.config.FlagDay("--date", o.Date, max(s.config.Today(), pool.Day()))
	if err != nil {
		return nil, err
	}
	options := batch.BatchOptions{Profile: name, Sender: pool.Receipt.Sender, Batch: o.Batch, Date: settings.FormatDay(date), DryRun: o.DryRun}
	for n := 1; options.Batch == ""; n++ {
		id := naming.SafeID(fmt.Sprintf("%s-top-up-%d", pool.ID(), n))
		if taken, err := s.repo.Find(id); err != nil {
			return nil, err
		} else if taken == nil {
			options.Batch = id
		}
	}
	r := s.newRun(ctx, RunOptions{BatchOptions: options, byOperator: true}, p, routes)
	r.topUp, r.date = &topUp{pool: pool}, date
	return r, r.checkDate()
}

// drawTopUp is the first audit. It returns which of the pool's rows it has drawn.
func (r *run) drawTopUp(ctx context.Context) (drawn []bool, err error) {
	t, in, b := r.topUp, &prepared{sourceRows: r.topUp.pool.SourceRows}, &basis{}
	positions, err := column.Find(t.pool.Parquet.Names(), wantedBy(r.profile)...)
	if err != nil {
		return nil, fmt.Errorf("batch %s: %w", t.pool.ID(), err)
	}
	for _, step := range []func() error{
		func() error { return r.startAudit(in, t.pool.Parquet) },
		func() error { return r.feedAudit(ctx, in, t.pool.Parquet, positions) },
		func() error { return in.blameCells(in.audit.Check()) },
		func() error { return r.lookUp(b, in.audit, r.Batch) },
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	if b.Places.Pool, err = r.rowsInPool(ctx); err != nil {
		return nil, err
	}
	verdicts := in.audit.Judge(b.Lookups)
	drawn, t.strata = make([]bool, in.rows), r.strata(verdicts)
	for row := range drawn {
		if drawn[row], _ = verdicts.Row(row); drawn[row] {
			t.rows = append(t.rows, uint64(row))
		}
	}
	switch {
	case t.rows != nil:
		return drawn, nil
	case slices.ContainsFunc(t.strata, func(s rules.Stratum) bool { return s.Eligible > 0 }):
		return nil, fault.Code("quota_full", "batch", t.pool.ID()).Refusef("no place is open in the strata that batch %s has rows for: import the results, which give places back, or raise the quota", t.pool.ID())
	}
	return nil, fault.Code("pool_empty", "batch", t.pool.ID()).Refusef("batch %s has no unsampled row left that may be called: ask its sender for another list", t.pool.ID())
}

// rowsInPool returns which rows are unsampled, and in no top-up.
func (r *run) rowsInPool(ctx context.Context) (inPool []bool, _ error) {
	pool := r.topUp.pool
	err := pool.ScanVerdicts(ctx, func(v repo.Verdicts) error {
		unsampled, err := output.Chooser(output.RowsUnsampled, []arrow.Array{v.Columns[1], v.OK})
		for row := 0; err == nil && row < v.OK.Len(); row++ {
			inPool = append(inPool, unsampled(row))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	topUps, err := r.repo.TopUps(pool.Stored.Version)
	for _, other := range topUps {
		rows, err := r.repo.DrawnRows(other)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			inPool[row] = false
		}
	}
	return inPool, err
}

// wanted returns the sizes that a fraction gave the pool's batch, or nil if that had none.
func (t *topUp) wanted() map[string]int {
	if t.pool.Profile.Sample.Fraction == 0 {
		return nil
	}
	sizes := map[string]int{}
	for _, s := range t.pool.Receipt.Sample {
		sizes[t.pool.Profile.KeyOf(s)] = s.Drawn + s.Shortfall
	}
	return sizes
}

// sourceRows places the drawn rows in the file that their pool came from.
func (t *topUp) sourceRows() (drawn table.SourceRows) {
	for _, row := range t.rows {
		drawn.Add(t.pool.SourceRows.Of(int64(row) + 1))
	}
	return drawn
}

func (t *topUp) describe(r *batch.Record) {
	r.Pool, r.SharedKeys = t.pool.Stored.Version, t.pool.SharedKeys
	r.Receipt.TopUpOf, r.Receipt.File, r.Receipt.SHA256 = t.pool.ID(), t.pool.Receipt.File, t.pool.Receipt.SHA256
}

// attach adds the draw to the commit of a top-up's record, if the pool is still there.
func (t *topUp) attach(tx *repo.Tx, r *batch.Record, undrawn *rules.Rollup) error {
	now, err := tx.FindVersion(t.pool.ID(), t.pool.Stored.Version)
	if err != nil {
		return err
	} else if now == nil || now.Stored.File != t.pool.Stored.File {
		return errDrawStale
	}
	tx.LogChange("top-up", r.ID(), repo.Plural(len(t.rows), "row")+" of batch "+t.pool.ID())
	return tx.AttachDraw(r, t.rows, undrawn)
}
