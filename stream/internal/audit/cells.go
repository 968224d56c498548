package audit

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/stream/internal/column"
	"sluice/stream/internal/deliver"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/input"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/settings"
	"sluice/stream/internal/shape"
	"sluice/stream/internal/table"
)

const builtInColumns = 3

// wantedBy returns the built-in columns (phone, province and area code), and then those that the profile's own rules need.
func wantedBy(p settings.Profile) []column.Wanted {
	wanted := []column.Wanted{
		column.Phone(p.Phone.Column),
		column.Named("province", p.Region.Province, "region.province"),
		column.Named("area code", p.Region.AreaCode, "region.area_code"),
	}
	for _, name := range p.Columns() {
		wanted = append(wanted, column.Required(name, "the profile's rules, person, sample or report need it, so fix those, or give its other name under rename"))
	}
	return wanted
}

// isReplaced reports whether the audit appends a column of this name, in place of the input's.
func (r *run) isReplaced(name string) bool {
	return column.IsAudit(name) || slices.ContainsFunc(r.profile.Appended(), func(own string) bool { return strings.EqualFold(own, name) })
}

// checkAppended refuses a file whose own column a lookup would overwrite. In a file that sluice has tagged, such a column is the lookup's.
func (r *run) checkAppended(file *parquet.File) error {
	for _, name := range file.Names() {
		if r.isReplaced(name) && !strings.HasPrefix(strings.ToLower(name), "audit_") && !slices.Contains(file.Names(), column.AuditOK.Name) {
			return fault.Code("reserved_column", "column", name).Refusef("it has a column %q, which a lookup would take too: give the file's column another name under rename, or leave it out of take", name)
		}
	}
	return nil
}

// readCells starts the audit, checks the file against the routes, and feeds the audit. positions has those of [wantedBy].
func (r *run) readCells(ctx context.Context, in *prepared, list *input.Table, file *parquet.File, positions []int) error {
	in.typed, in.sourceRows = list.Found.Format.HasNumbers(), list.SourceRows
	if r.held != nil {
		in.sourceRows = r.held.SourceRows
	} else if r.topUp != nil {
		in.sourceRows = r.topUp.sourceRows()
	}
	if err := r.checkDeleted(ctx, list, file); err != nil {
		return err
	}
	if err := r.startAudit(in, file); err != nil {
		return err
	}
	columns := slices.DeleteFunc(slices.Clone(file.Columns), func(c parquet.Column) bool { return r.isReplaced(c.Name) })
	for _, name := range r.profile.Appended() {
		columns = append(columns, parquet.Column{Name: name, Type: arrow.BinaryTypes.String})
	}
	in.columns, in.picked = deliver.LoadColumns(columns), make([][]bool, len(r.routes))
	if err := r.pick(ctx, in, file, false); err != nil {
		return err
	}
	for _, route := range r.routes {
		if err := shape.CheckSplit(ctx, route.Files, route.Shape, file); err != nil {
			return err
		}
	}
	return r.feedAudit(ctx, in, file, positions)
}

func (r *run) startAudit(in *prepared, file *parquet.File) error {
	reference, err := r.reference()
	if err != nil {
		return err
	}
	if origin := r.origin(); origin != nil {
		in.typed = origin.Typed || origin.Held != nil && origin.Held.Typed
	}
	if r.profile.Hashes() {
		if in.hashKey, err = r.repo.HashKey(!r.DryRun); err != nil {
			return err
		}
	}
	in.rulesVersion, in.rows = reference.version, file.Rows
	reference.Date, reference.Conventions, reference.HashKey = r.date, r.config.Conventions(r.profile.Input), in.hashKey
	reference.Conventions.PointToo = in.typed
	in.audit, err = rules.NewAudit(r.profile.Profile, reference.Given, in.rows)
	return err
}

func (r *run) feedAudit(ctx context.Context, in *prepared, file *parquet.File, positions []int) error {
	own := r.profile.Columns()
	return file.ReadPages(ctx, column.Present(positions), func(at, firstRow int, cells arrow.Array) error {
		var builtIn [builtInColumns]arrow.Array
		for i, position := range positions {
			switch {
			case position != at:
			case i < builtInColumns:
				builtIn[i] = cells
			default:
				if err := in.audit.ReadOwn(own[i-builtInColumns], firstRow, cells); err != nil {
					return in.blameCells(err)
				}
			}
		}
		return in.blameCells(in.audit.Read(firstRow, rules.Columns{Phone: builtIn[0], Province: builtIn[1], AreaCode: builtIn[2]}))
	})
}

func (in *prepared) blameCells(err error) error {
	if err == nil {
		return nil
	}
	if unclear, ok := errors.AsType[*rules.AmbiguousCell](err); ok {
		unclear.Row = int(in.sourceRows.Of(int64(unclear.Row)))
		return fault.Code("ambiguous_cell", "row", unclear.Row, "column", unclear.Column).Refusef("%w", err)
	}
	return fault.Code("wrong_column_type").Refusef("%w", err)
}

// firstValues returns up to a thousand cells of a column, without the empty ones. It reads the draft, as the list itself has been closed.
func (in *prepared) firstValues(ctx context.Context, name string) (values []string, _ error) {
	const most = 1000
	if err := in.phones.Wait(); err != nil {
		return nil, err
	}
	if err := in.buffer.Flush(); err != nil {
		return nil, err
	}
	file, err := in.writer.Written(in.draft)
	if err != nil {
		return nil, err
	}
	at := slices.Index(file.Names(), name)
	if at < 0 || file.CheckFlat(at) != nil {
		return nil, nil
	}
	err = file.Scan(ctx, []int{at}, func(columns []arrow.Array) error {
		format := cell.Format(columns[0])
		for row := range columns[0].Len() {
			if text := format(nil, row); columns[0].IsValid(row) && len(text) > 0 {
				values = append(values, string(text))
			}
			if len(values) == most {
				return table.ErrStop
			}
		}
		return nil
	})
	return values, table.IgnoreStop(err)
}
