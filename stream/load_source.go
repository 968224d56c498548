package stream

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/sinks"
	"sluice/state"
	"sluice/stream/internal/parquet"
)

// loadFields returns the columns that a target gets of a file, tagged or not, before its shape.
func loadFields(file []parquet.Column) (fields []arrow.Field) {
	for _, c := range file {
		if !isAuditColumn(c.Name) && !sinks.IsLoadColumn(c.Name) {
			fields = append(fields, arrow.Field{Name: c.Name, Type: c.Type, Nullable: true})
		}
	}
	return append(fields, phoneField, tagsField, arrow.Field{Name: okField.Name, Type: okField.Type, Nullable: true})
}

func loadColumns(file []parquet.Column) []sinks.Column { return asColumns(loadFields(file)) }

func asColumns(fields []arrow.Field) (columns []sinks.Column) {
	for _, field := range fields {
		columns = append(columns, sinks.NewColumn(field.Name, field.Type))
	}
	return columns
}

func (e *Engine) storedFields(batch state.Batch) ([]arrow.Field, error) {
	b, err := e.openRecord(&record{stored: batch})
	if err != nil {
		return nil, err
	}
	defer b.close()
	return loadFields(b.file.Columns), nil
}

// supply gives a load its rows. It needs the turn.
func (j *journal) supply(load *sinks.Load, r *record, d *delivery) error {
	fields, err := j.storedFields(r.stored)
	if err != nil {
		return err
	}
	h, err := j.settings.loadShaper(j.courier.ctx, d.Target, r.Profile.Phone.Column, fields)
	if err != nil {
		return err
	}
	if !d.Target.Shape.isEmpty() {
		j.shaped = h.version
	}
	if j.route.address.IsFolder() {
		plan, err := d.Target.planFiles(h.fields)
		if load.Encoder = plan.encode; err != nil {
			return err
		}
	} else if d.Begun && d.Shaped != j.shaped {
		return errors.New("its codes or its hash key have changed since the load began: put them back, or run sluice batch deliver --again")
	}
	load.Columns = asColumns(h.fields)
	load.Source = func(ctx context.Context, _ int64, visit func(sinks.Run) error) error { return j.rows(ctx, h, visit) }
	return nil
}

// rows gives a page at a time, so a load's memory does not grow with its batch.
func (j journal) rows(ctx context.Context, h *shaper, visit func(sinks.Run) error) error {
	b, d, err := j.open()
	if err != nil {
		return err
	}
	defer b.close()
	picked, err := b.pick(ctx, d)
	if err != nil {
		return err
	}
	all := slices.DeleteFunc(b.file.Positions(), func(at int) bool { return sinks.IsLoadColumn(b.file.Columns[at].Name) })
	// The verdicts are read whether they go out or not, and come last.
	verdicts := len(all) - 2
	read := append(slices.DeleteFunc(slices.Clone(h.from), func(at int) bool { return at >= verdicts }), verdicts, verdicts+1)
	run, in := sinks.Run{First: 1}, make([]arrow.Array, len(all))
	if len(b.rows) > 0 {
		run.Skipped = func(row int) bool {
			kind := b.kindOf(run.First + int64(row))
			return kind == erased || kind != "" && d.Target.Rows == RowsOK
		}
	}
	return b.file.Scan(ctx, pickColumns(all, read), func(columns []arrow.Array) error {
		chosen, err := storedChoice(d.Target.Rows, columns) // by the audit's verdicts, so that the load keeps its size
		if err != nil {
			return err
		}
		for i, column := range b.apply(run.First, columns) {
			in[read[i]] = column
		}
		if run.Columns = h.apply(in); d.Target.Rows != RowsAll || picked != nil {
			run.Wanted = func(row int) bool {
				return chosen(row) && (picked == nil || picked[run.First-1+int64(row)])
			}
		}
		defer func() { run.First += int64(columns[0].Len()) }()
		return visit(run)
	})
}

// An amender is a delivery's [sinks.Amendments].
type amender struct {
	journal
	latest, taken atomic.Int64 // counts of the batch's amendments
}

func (a *amender) Fresh() bool { return a.latest.Load() > a.taken.Load() }

func (a *amender) Take(ctx context.Context) ([]sinks.Amendment, func() error, error) {
	b, d, err := a.open()
	if err != nil {
		return nil, nil, err
	}
	defer b.close()
	a.taken.Store(int64(b.Amendments))
	list, err := b.amendmentsFor(ctx, d, d.Amended)
	if err == nil && len(list) > 0 && !a.route.address.IsDatabase() { // which finds a row by its number alone
		err = a.settings.shapePhones(ctx, d.Target, b, list)
	}
	return list, func() error {
		return a.change(func(d *delivery) error { d.Amended = b.Amendments; return nil })
	}, err
}

// amendmentsFor returns what a target must do for the amendments after the first so many.
func (b *storedBatch) amendmentsFor(ctx context.Context, d *delivery, after int) (list []sinks.Amendment, _ error) {
	var due []int64
	for _, a := range b.amendments[after:] {
		if a.Kind != withdrawnQuietly {
			due = append(due, a.Rows...)
		}
	}
	if len(due) == 0 {
		return nil, nil
	}
	picked, err := b.pick(ctx, d)
	if err != nil {
		return nil, err
	}
	slices.Sort(due)
	due = slices.Compact(due)
	err = b.scanVerdicts(ctx, func(v verdictRun) error {
		chosen, err := storedChoice(d.Target.Rows, v.columns)
		for ; err == nil && len(due) > 0 && due[0] < v.first+int64(v.ok.Len()); due = due[1:] {
			if row := int(due[0] - v.first); chosen(row) && (picked == nil || picked[due[0]-1]) {
				a := sinks.Amendment{Row: due[0], Erased: b.isErased(due[0])}
				if !a.Erased {
					a.Tags, a.Phone = rules.WithDND(string(v.tags(nil, row))), string(v.phones(nil, row))
				}
				list = append(list, a)
			}
		}
		return err
	})
	return list, err
}

// ReadColumns returns the columns that a table would get of a file, from its header alone.
func ReadColumns(ctx context.Context, path string, settings Settings, profile string) ([]sinks.Column, error) {
	name := profile
	if name == "" {
		name = settings.ProfileNames()[0]
	}
	_, p, err := settings.Profile(name)
	if err != nil {
		return nil, err
	}
	parts, done, err := Arrival{Name: path}.Open()
	if err != nil {
		return nil, err
	}
	defer done() //nolint:errcheck // only the header counts
	s, err := openSource(parts, p.From(""), settings.Limits, p.Phone.Country, phoneColumn(p.Phone.Column))
	if err != nil {
		return nil, err
	}
	columns, err := s.columns(ctx)
	return loadColumns(columns), err
}
