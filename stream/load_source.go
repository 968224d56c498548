package stream

import (
	"context"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/sinks"
	"sluice/state"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

// loadColumns returns the columns that a table gets of a file, tagged or not.
func loadColumns(file []parquet.Column) (columns []sinks.Column) {
	for _, c := range file {
		if !isAuditColumn(c.Name) && !sinks.IsLoadColumn(c.Name) {
			columns = append(columns, sinks.NewColumn(c.Name, c.Type))
		}
	}
	for _, field := range []arrow.Field{phoneField, tagsField, okField} {
		columns = append(columns, sinks.NewColumn(field.Name, field.Type))
	}
	return columns
}

func (e *Engine) withStored(batch state.Batch, use func(*parquet.File) error) error {
	stored, err := e.store.OpenFile(batch)
	if err != nil {
		return err
	}
	defer stored.Close()
	file, err := parquet.Open(stored, stored.Size(), table.Widest())
	if err != nil {
		return err
	}
	return use(file)
}

func (e *Engine) storedColumns(batch state.Batch) (columns []sinks.Column, err error) {
	err = e.withStored(batch, func(file *parquet.File) error {
		columns = loadColumns(file.Columns)
		return nil
	})
	return columns, err
}

// storedRows gives a page at a time, so a load's memory does not grow with its batch.
func (e *Engine) storedRows(batch state.Batch, target Target) sinks.Source {
	return func(ctx context.Context, _ int64, visit func(sinks.Run) error) error {
		return e.withStored(batch, func(file *parquet.File) error {
			picked, err := pick(ctx, target.When, file)
			if err != nil {
				return err
			}
			positions := slices.DeleteFunc(file.Positions(), func(at int) bool { return sinks.IsLoadColumn(file.Columns[at].Name) })
			run := sinks.Run{First: 1}
			return file.Scan(ctx, positions, func(columns []arrow.Array) error {
				chosen, err := storedChoice(target.Rows, columns)
				if err != nil {
					return err
				}
				if run.Columns = columns; target.Rows != RowsAll || picked != nil {
					run.Wanted = func(row int) bool {
						return chosen(row) && (picked == nil || picked[run.First-1+int64(row)])
					}
				}
				defer func() { run.First += int64(columns[0].Len()) }()
				return visit(run)
			})
		})
	}
}

// ReadColumns returns the columns that a table would get of a file, from its header alone.
func ReadColumns(ctx context.Context, path string, settings Settings, profile string) ([]sinks.Column, error) {
	name := profile
	if name == "" {
		name = settings.profileNames()[0]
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
