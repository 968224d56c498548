package formats

import (
	"cmp"
	"io"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
	"sluice/stream/internal/xlsx"
)

// ForSpreadsheet is [Writing.For] for a file that a person opens. CSV then has a byte order mark, without which
// Excel reads it in the system's code page, and keeps the digits of each cell.
func (w Writing) ForSpreadsheet(name string) (Target, error) {
	t, err := w.For(name)
	switch {
	case err != nil || t.Format == XLSX:
		return t, err
	case t.Format != CSV && t.Format != TSV:
		return t, fault.Code("not_a_spreadsheet").Usagef("a file for people is CSV, TSV or xlsx, and not %s: choose one of those", t.Format)
	}
	t.writing.Encoding, t.keepsDigits = cmp.Or(w.Encoding, "utf-8-bom"), true
	return t, nil
}

// A TextColumn is a column whose cells are given as text.
type TextColumn struct {
	Title string
	// Figures means that a workbook gets the cells that are numbers or percentages as such.
	Figures bool
}

// WriteTexts writes a whole file, whose rows fill passes to write. An empty text is a null.
func (t Target) WriteTexts(out io.Writer, columns []TextColumn, fill func(write func(row []string) error) error) error {
	fields := make([]arrow.Field, len(columns))
	for i, c := range columns {
		fields[i] = arrow.Field{Name: c.Title, Type: arrow.BinaryTypes.String, Nullable: true}
		if c.Figures {
			fields[i].Metadata = xlsx.Figures()
		}
	}
	builders, cells := make([]table.TextBuilder, len(columns)), make([]arrow.Array, len(columns))
	return t.Write(out, fields, func(w table.Writer) error {
		return fill(func(row []string) error {
			for i, text := range row {
				builders[i].Append([]byte(text), text == "")
				cells[i] = builders[i].Take()
			}
			return w.WriteRows(cells, nil)
		})
	})
}
