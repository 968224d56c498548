package upkeep

import (
	"cmp"
	"context"

	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"sluice/rules"
	"sluice/sinks"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// A shownLoad is what a view shows of one load. The state need not know the load.
type shownLoad struct {
	id, batch string
	ready     bool

	record  *batch.Record // nil if the state does not know the load
	overlay batch.Overlay
	// passed has the audit's verdict for each row. It is nil without a stored file.
	passed []bool
	reader *rules.ListReader

	rows, unreadable int
	failed           rowCount // by the audit
	optedOut
}

// checkView reads all that the dialler sees of a table, and checks it against the ledger, the audits and the DND list.
func (v *verifier) checkView(ctx context.Context, route settings.Route, byLoad map[string]*batch.Record) error {
	var load *shownLoad
	err := sinks.ScanView(ctx, route.SinkSettings, v.dispatcher.NewLoad(route, ""), func(page sinks.ViewPage) (err error) {
		if load == nil || load.id != page.Load {
			v.reportShown(route, load)
			if load, err = v.newShownLoad(ctx, page, byLoad[page.Load]); err != nil {
				return err
			}
		}
		return v.checkPage(load, page)
	})
	if err == nil {
		v.reportShown(route, load)
	}
	return err
}

func (v *verifier) newShownLoad(ctx context.Context, page sinks.ViewPage, r *batch.Record) (_ *shownLoad, err error) {
	load := &shownLoad{id: page.Load, batch: page.Batch, ready: page.Ready, record: r}
	if r == nil {
		load.reader, err = rules.NewListReader(v.usualCountry())
		return load, err
	}
	load.batch = r.ID()
	if load.reader, err = rules.NewListReader(r.Profile.Phone.Country); err != nil {
		return nil, err
	}
	if load.overlay, err = v.overlay(r); err != nil {
		return nil, err
	}
	b, _ := v.repo.OpenVersion(r.Stored) // checkFile reports a file that cannot be read
	if b == nil {
		return load, nil
	}
	defer b.Close()
	var passed []bool
	if b.ScanVerdicts(ctx, func(verdicts repo.Verdicts) error {
		for row := range verdicts.OK.Len() {
			passed = append(passed, verdicts.OK.Value(row))
		}
		return nil
	}) == nil {
		load.passed = passed
	}
	return load, ctx.Err()
}

// usualCountry is the country in which the national numbers of an unknown load are read.
func (v *verifier) usualCountry() string {
	for _, name := range v.config.ProfileNames() {
		if _, p, err := v.config.Profile(name); err == nil && p.Phone.Country != "" {
			return p.Phone.Country
		}
	}
	return "CN" // any country will do for numbers that start with +
}

func (v *verifier) checkPage(load *shownLoad, page sinks.ViewPage) error {
	phones := array.NewStringBuilder(memory.DefaultAllocator)
	phones.AppendValues(page.Phones, nil)
	numbers, err := load.reader.Read(phones.NewArray())
	if err != nil {
		return err
	}
	rows := make([]callable, len(numbers))
	for i, row := range page.Rows {
		rows[i] = callable{row, numbers[i]}
		if rules.Fault(numbers[i]) != "" {
			load.unreadable++
		}
		if load.passed != nil && (row < 1 || row > int64(len(load.passed)) || !load.passed[row-1]) {
			load.failed.add(row)
		}
	}
	load.rows += len(rows)
	listed, err := v.listed(rows)
	for _, row := range listed {
		load.add(row, load.overlay.KindOf(row))
	}
	return err
}

// reportShown does nothing if load is nil.
func (v *verifier) reportShown(route settings.Route, load *shownLoad) {
	if load == nil || load.record != nil && !v.isUnchanged(load.record) {
		return
	}
	subject := "batch " + cmp.Or(load.batch, "of load "+load.id)
	if !load.ready {
		v.report(FindingFailed, subject, "the view of %v shows %s of it, though the ledger does not say that it is ready: %s", route, repo.Plural(load.rows, "row"), recreateView)
	}
	if load.failed.rows > 0 {
		v.report(FindingFailed, subject, "the view of %v shows %v that its audit did not pass: find what changed the table or the view, and reload it with sluice batch deliver --again", route, load.failed)
	}
	if load.missed.rows > 0 {
		remedy := "sluice batch deliver marks them, or else add those numbers again with sluice dnd add"
		if load.record == nil {
			remedy = "this state does not know the load " + load.id + ", so set their audit_ok to false in the table"
		}
		v.report(FindingFailed, subject, "the view of %v shows %v of it, though on the DND list: %s", route, load.missed, remedy)
	}
	if load.passed != nil {
		return // the stored file has been checked for the rest
	}
	if load.quiet.rows > 0 {
		v.reportQuiet(load.batch, load.quiet)
	}
	if load.unreadable > load.rows/2 { // a few hashes may look like numbers
		v.report(FindingSkipped, subject, "its rows in %v cannot be checked against the DND list, as it has no stored file, and audit_phone is masked or absent", route)
	}
}
