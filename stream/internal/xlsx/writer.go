package xlsx

import (
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/xuri/excelize/v2"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

// MaxRows is how many rows a sheet holds below its header.
const MaxRows = excelize.TotalRows - 1

// CheckRows refuses more than [MaxRows].
func CheckRows(rows int) error {
	if rows > MaxRows {
		return fault.Code("too_many_rows_for_excel", "rows", rows, "limit", MaxRows).Refusef("a sheet holds %d rows, and there are %d: write CSV or Parquet", MaxRows, rows)
	}
	return nil
}

// The styles of cells.
const (
	styleText = iota // Excel never treats this style as a formula, even after an edit
	styleWhole
	styleDate
	styleTime
	stylePercent
	styleWholePercent
	styleCount
)

const figuresKey = "sluice.figures"

// Figures marks a field of text whose cells are written as numbers if they are numbers, or percentages of up to one decimal.
func Figures() arrow.Metadata { return arrow.NewMetadata([]string{figuresKey}, []string{""}) }

// A Writer writes values and never a formula. What Excel would round is written as text.
type Writer struct {
	out    io.Writer
	book   *excelize.File
	sheet  *excelize.StreamWriter
	fields []arrow.Field
	styles [styleCount]int
	rows   int
	cells  []any
	text   []byte
}

// NewWriter writes the header. Nothing is written to out before Close. Always call [Writer.Discard] afterwards.
func NewWriter(out io.Writer, fields []arrow.Field) (w *Writer, err error) {
	w = &Writer{out: out, book: excelize.NewFile(), fields: fields, cells: make([]any, len(fields))}
	for i, style := range [styleCount]*excelize.Style{
		{NumFmt: 49}, {NumFmt: 1}, {CustomNumFmt: new("yyyy-mm-dd")}, {CustomNumFmt: new("yyyy-mm-dd hh:mm:ss")}, {CustomNumFmt: new("0.0%")}, {NumFmt: 9},
	} {
		if w.styles[i], err = w.book.NewStyle(style); err != nil {
			return nil, err
		}
	}
	if w.sheet, err = w.book.NewStreamWriter("Sheet1"); err != nil {
		return nil, err
	}
	for i, field := range fields {
		w.cells[i] = w.textCell(field.Name)
	}
	if err := w.sheet.SetColWidth(1, len(fields), 20); err != nil {
		return w, err
	}
	if err := w.sheet.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}); err != nil {
		return w, err
	}
	return w, w.endRow()
}

// WriteRows implements [table.Writer].
func (w *Writer) WriteRows(columns []arrow.Array, keep []bool) error {
	formats := table.Formatters(columns)
	for row := range columns[0].Len() {
		if keep != nil && !keep[row] {
			continue
		}
		for i, format := range formats {
			w.text = format(w.text[:0], row)
			switch {
			case len(w.text) == 0:
				w.cells[i] = nil
			case len(w.text) > excelize.TotalCellChars/7 && len(utf16.Encode([]rune(escape(string(w.text))))) > excelize.TotalCellChars:
				return fault.Code("cell_not_for_format", "column", w.fields[i].Name).Refusef("a cell of %q has more than the %d characters that Excel holds: write CSV or Parquet", w.fields[i].Name, excelize.TotalCellChars)
			case w.fields[i].Metadata.FindKey(figuresKey) >= 0:
				w.cells[i] = w.figureCell(string(w.text))
			default:
				w.cells[i] = w.cellOf(string(w.text), w.fields[i].Type.ID())
			}
		}
		if err := w.endRow(); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) cellOf(text string, kind arrow.Type) any {
	switch {
	case kind == arrow.FLOAT32 && strings.Contains(text, "e+"): // its last digits are not real
	case kind == arrow.BOOL:
		return text == "true"
	case arrow.IsInteger(kind), arrow.IsFloating(kind), arrow.IsDecimal(kind):
		value, _ := strconv.ParseFloat(text, 64)
		if math.IsNaN(value) || math.IsInf(value, 0) || !arrow.IsFloating(kind) && len(strings.Trim(strings.Replace(text, ".", "", 1), "-0")) > 15 || math.Abs(value) >= 1e15 {
			break
		} else if value == math.Trunc(value) { // or a phone number would show as 8.6138E+12
			return excelize.Cell{StyleID: w.styles[styleWhole], Value: int64(value)}
		}
		return value
	case kind == arrow.DATE32, kind == arrow.TIMESTAMP: // one with a zone fails to parse, as Excel knows none
		layout, style := time.DateOnly, styleDate
		if kind == arrow.TIMESTAMP {
			layout, style = time.DateTime, styleTime
		}
		if t, err := time.Parse(layout, text); err == nil && t.Year() > 1900 && t.Nanosecond()%1e6 == 0 {
			return excelize.Cell{StyleID: w.styles[style], Value: float64(t.UnixMilli())/86400e3 + 25569}
		}
	}
	return w.textCell(text)
}

func (w *Writer) figureCell(text string) any {
	number, isPercent := strings.CutSuffix(text, "%")
	value, err := strconv.ParseFloat(number, 64)
	switch {
	case err != nil:
		return w.textCell(text)
	case !isPercent:
		return w.cellOf(text, arrow.FLOAT64)
	case strings.Contains(number, "."):
		return excelize.Cell{StyleID: w.styles[stylePercent], Value: math.Round(10*value) / 1000}
	}
	return excelize.Cell{StyleID: w.styles[styleWholePercent], Value: value / 100}
}

func (w *Writer) textCell(text string) excelize.Cell {
	spelt := escape(text)
	if len(spelt) != len(text) {
		w.book.SetZipWriter(newEscapingZip)
	}
	return excelize.Cell{StyleID: w.styles[styleText], Value: spelt}
}

func (w *Writer) endRow() error {
	if err := CheckRows(w.rows); err != nil {
		return err
	}
	w.rows++
	return w.sheet.SetRow("A"+strconv.Itoa(w.rows), w.cells)
}

// Close implements [table.Writer].
func (w *Writer) Close() error {
	if err := w.sheet.Flush(); err != nil {
		return err
	}
	return w.book.Write(w.out)
}

// Discard removes the library's temporary files.
func (w *Writer) Discard() { _ = w.book.Close() }
