package deliver

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/sinks"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/column"
	"sluice/stream/internal/output"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/shape"
)

// loadFields returns the columns that a target gets from a file, before its shape. The file need not be tagged yet.
func loadFields(file []parquet.Column) (fields []arrow.Field) {
	for _, c := range file {
		if !column.IsAudit(c.Name) && !sinks.IsLoadColumn(c.Name) {
			fields = append(fields, arrow.Field{Name: c.Name, Type: c.Type, Nullable: true})
		}
	}
	return append(fields, column.AuditPhone, column.AuditTags, arrow.Field{Name: column.AuditOK.Name, Type: column.AuditOK.Type, Nullable: true})
}

// LoadColumns returns the columns that a target gets from a file, before its shape.
func LoadColumns(file []parquet.Column) []sinks.Column { return asColumns(loadFields(file)) }

func asColumns(fields []arrow.Field) (columns []sinks.Column) {
	for _, field := range fields {
		columns = append(columns, sinks.NewColumn(field.Name, field.Type))
	}
	return columns
}

// storedFields is [loadFields] for a batch's stored file. It reads no amendments.
func storedFields(tx *repo.Tx, r *batch.Record) ([]arrow.Field, error) {
	b, err := tx.Open(&batch.Record{Receipt: r.Receipt, Stored: r.Stored})
	if err != nil {
		return nil, err
	}
	defer b.Close()
	return loadFields(b.Parquet.Columns), nil
}

// supplyRows gives a load its columns and the source of its rows.
func (j *journal) supplyRows(ctx context.Context, tx *repo.Tx, load *sinks.Load, r *batch.Record, d *batch.DeliveryState) error {
	fields, err := storedFields(tx, r)
	if err != nil {
		return err
	}
	h, err := j.env.NewLoadShaper(ctx, d.Target.Shape, r.Profile.Phone.Column, fields)
	if err != nil {
		return err
	}
	if !shape.IsEmpty(d.Target.Shape) {
		j.shaped = h.Version
	}
	load.Columns, load.Optional = asColumns(h.Fields), r.SharedKeys
	load.Source = func(ctx context.Context, _ int64, visit func(sinks.Run) error) error {
		return j.scanRows(ctx, h, visit)
	}
	if j.route.Address.IsFolder() {
		load.Encoder, err = shape.NewEncoder(d.Target.Files, d.Target.Table, d.Target.Shape, h.Fields)
	} else if d.Begun && !d.Presumed && d.Shaped != j.shaped {
		err = errors.New("its codes or its hash key have changed since the load began: put them back, or run sluice batch deliver --again")
	}
	return err
}

// scanRows visits a page at a time, so a load's memory does not grow with its batch.
func (j *journal) scanRows(ctx context.Context, h *shape.Shaper, visit func(sinks.Run) error) error {
	if err := j.write(ctx, JournalEntry{Step: stepCatchUp}); err != nil {
		return err
	}
	b, d, err := j.open()
	if err != nil {
		return err
	}
	defer b.Close()
	picked, err := b.Pick(ctx, d)
	if err != nil {
		return err
	}
	all := slices.DeleteFunc(b.Parquet.Positions(), func(at int) bool { return sinks.IsLoadColumn(b.Parquet.Columns[at].Name) })
	// audit_tags and audit_ok are read last, even if the target does not get them.
	verdicts := len(all) - 2
	read := append(slices.DeleteFunc(slices.Clone(h.From), func(at int) bool { return at >= verdicts }), verdicts, verdicts+1)
	run, in := sinks.Run{First: 1}, make([]arrow.Array, len(all))
	if len(b.Overlay.Rows) > 0 {
		run.Skipped = func(row int) bool {
			kind := b.Overlay.KindOf(run.First + int64(row))
			return kind == batch.Erased || kind != "" && d.Target.Rows == output.RowsOK
		}
	}
	return b.Parquet.Scan(ctx, column.Select(all, read), func(columns []arrow.Array) error {
		chosen, err := output.Chooser(d.Target.Rows, columns) // by the audit's verdicts, so that the load keeps its size
		if err != nil {
			return err
		}
		for i, values := range b.Overlay.Apply(run.First, columns) {
			in[read[i]] = values
		}
		run.Columns = h.Apply(in)
		if d.Target.Rows != output.RowsAll || picked != nil {
			run.Wanted = func(row int) bool {
				return chosen(row) && (picked == nil || picked[run.First-1+int64(row)])
			}
		}
		err = visit(run)
		run.First += int64(columns[0].Len())
		return err
	})
}

// Amendments returns the rows that a delivery's target must change. applied is how many of the batch's amendments it already has.
func Amendments(ctx context.Context, b *repo.BatchFile, d *batch.DeliveryState, applied int) (list []sinks.Amendment, _ error) {
	due := b.Overlay.Due(applied)
	if len(due) == 0 {
		return nil, nil
	}
	picked, err := b.Pick(ctx, d)
	if err != nil {
		return nil, err
	}
	err = b.ScanVerdicts(ctx, func(v repo.Verdicts) error {
		chosen, err := output.Chooser(d.Target.Rows, v.Columns)
		for ; err == nil && len(due) > 0 && due[0] < v.First+int64(v.OK.Len()); due = due[1:] {
			if row := int(due[0] - v.First); chosen(row) && (picked == nil || picked[due[0]-1]) {
				list = append(list, amendmentOf(b.Overlay, due[0], string(v.Tags(nil, row)), string(v.Phones(nil, row))))
			}
		}
		return err
	})
	return list, err
}

// AmendmentsWithoutFile is [Amendments] for a batch whose stored rows cannot be read.
// The list has no phone numbers, and may name rows that the target never got, which does no harm.
func AmendmentsWithoutFile(o batch.Overlay, applied int) (list []sinks.Amendment) {
	tags := map[int64]string{}
	for _, a := range o.List {
		maps.Copy(tags, a.Tags)
	}
	for _, row := range o.Due(applied) {
		list = append(list, amendmentOf(o, row, tags[row], ""))
	}
	return list
}

// amendmentOf takes a row's tags and phone from the audit, and returns what brings the row up to date.
func amendmentOf(o batch.Overlay, row int64, tags, phone string) sinks.Amendment {
	switch o.KindOf(row) {
	case batch.Erased:
		return sinks.Amendment{Row: row, Erased: true}
	case "":
		return sinks.Amendment{Row: row, Restored: true, Tags: tags, Phone: phone}
	}
	return sinks.Amendment{Row: row, Tags: rules.WithDND(tags), Phone: phone}
}
