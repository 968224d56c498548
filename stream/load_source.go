package stream

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/sinks"
	"sluice/state"
	"sluice/stream/internal/column"
	"sluice/stream/internal/output"
	"sluice/stream/internal/parquet"
)

// loadFields returns the columns that a target gets of a file, tagged or not, before its shape.
func loadFields(file []parquet.Column) (fields []arrow.Field) {
	for _, c := range file {
		if !column.IsAudit(c.Name) && !sinks.IsLoadColumn(c.Name) {
			fields = append(fields, arrow.Field{Name: c.Name, Type: c.Type, Nullable: true})
		}
	}
	return append(fields, column.AuditPhone, column.AuditTags, arrow.Field{Name: column.AuditOK.Name, Type: column.AuditOK.Type, Nullable: true})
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
	h, err := j.settings.loadShaper(j.dispatcher.ctx, d.Target, r.Profile.Phone.Column, fields)
	if err != nil {
		return err
	}
	if !d.Target.Shape.isEmpty() {
		j.shaped = h.version
	}
	if j.route.address.IsFolder() {
		plan, err := d.Target.planFiles(h.fields)
		load.Encoder = plan.encode
		if err != nil {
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
	return b.file.Scan(ctx, column.Select(all, read), func(columns []arrow.Array) error {
		chosen, err := output.Chooser(d.Target.Rows, columns) // by the audit's verdicts, so that the load keeps its size
		if err != nil {
			return err
		}
		for i, col := range b.apply(run.First, columns) {
			in[read[i]] = col
		}
		run.Columns = h.apply(in)
		if d.Target.Rows != RowsAll || picked != nil {
			run.Wanted = func(row int) bool {
				return chosen(row) && (picked == nil || picked[run.First-1+int64(row)])
			}
		}
		defer func() { run.First += int64(columns[0].Len()) }()
		return visit(run)
	})
}
