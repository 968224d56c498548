package xlsx

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

// Options say how to read a workbook.
type Options struct {
	Sheet string // if empty, the one that has a table
	// PreferredSheet takes the place of Sheet if the workbook has it.
	PreferredSheet string
	RunRows        int // [table.RunRows] if zero
	Header         table.Header
	Limits         table.Limits
	// Listed is called with the name of each visible sheet, before one is chosen.
	Listed func(sheet string)
	// Found is called with the sheet's name, whether there are other sheets, and the header's row, or zero.
	Found func(sheet string, amongOthers bool, headerRow int)
}

// Scan gives every cell as text. A value to the right of the header starts a column without a name.
func Scan(ctx context.Context, file *io.SectionReader, o Options, visit table.Visit) error {
	w, err := openWorkbook(file, o.Limits)
	if err != nil {
		return err
	}
	for _, entry := range w.sheets {
		if entry.isVisible() {
			o.Listed(entry.Name)
		}
		if o.PreferredSheet != "" && entry.Name == o.PreferredSheet {
			o.Sheet = entry.Name
		}
	}
	entry, start, err := w.chooseSheet(o)
	if err != nil {
		return err
	}
	s, err := w.openSheet(entry)
	if err != nil {
		return err
	}
	defer s.tokens.Close()
	for range start.Skip {
		if _, err := s.next(); err != nil {
			return err
		}
	}
	o.Found(entry.Name, len(w.sheets) > 1, s.number)
	r := &runs{Run: table.Run{Fields: table.TextFields(start.Names)}, builders: make([]table.TextBuilder, len(start.Names)), visit: visit}
	for err = visit(r.Run); err == nil; {
		if more, err := s.next(); err != nil {
			return err
		} else if !more {
			return r.flush()
		}
		if start.Fit == table.Lone && len(s.cells) > 1 {
			return fault.Code("no_header", "columns", len(s.cells)).Refusef("it has no header, and row %d has several cells: put all numbers in one column, or add a header", s.number)
		}
		r.add(s)
		if err = o.Limits.CheckSize(r.rows, r.bytes); err == nil && (len(r.Lines) == cmp.Or(o.RunRows, table.RunRows) || r.bytes-r.flushed >= table.RunBytes) {
			err = r.flush()
		} else if err == nil && r.rows%1024 == 0 {
			err = ctx.Err()
		}
	}
	return err
}

type runs struct {
	table.Run
	builders             []table.TextBuilder
	visit                table.Visit
	rows, bytes, flushed int64
}

func (r *runs) add(s *sheet) {
	for len(r.builders) < len(s.cells) {
		var added table.TextBuilder
		for range r.Lines {
			added.Append(nil, true)
		}
		r.builders, r.Fields = append(r.builders, added), append(r.Fields, table.TextFields([]string{""})...)
	}
	for i := range r.builders {
		var value []byte
		if i < len(s.cells) {
			value = s.cells[i]
		}
		r.builders[i].Append(value, value == nil)
		r.bytes += int64(len(value)) + 1
	}
	r.Lines, r.rows = append(r.Lines, s.number), r.rows+1
}

func (r *runs) flush() error {
	if len(r.Lines) == 0 {
		return nil
	}
	run := r.Run
	for i := range r.builders {
		run.Columns = append(run.Columns, r.builders[i].Take())
	}
	r.Lines, r.flushed = r.Lines[:0], r.bytes
	return r.visit(run)
}

// chooseSheet fails if several sheets have a table, because picking one would silently lose the others' rows.
func (w *workbook) chooseSheet(o Options) (chosen sheetEntry, best table.Start, _ error) {
	var all, alike []string
	var chosenSample sample
	named := slices.IndexFunc(w.sheets, func(s sheetEntry) bool {
		return strings.EqualFold(strings.TrimSpace(s.Name), strings.TrimSpace(o.Sheet))
	})
	for i, entry := range w.sheets {
		all = append(all, entry.Name)
		if o.Sheet != "" && i != named || o.Sheet == "" && !entry.isVisible() {
			continue
		}
		first, err := w.sample(entry)
		if err != nil {
			return chosen, best, err
		} else if len(first.rows) == 0 {
			continue
		}
		isList := func(s table.Start) bool { return s.HasData || s.Fit == table.Recognised }
		switch start := o.Header.Find(first.rows); {
		case alike == nil || !isList(best) && isList(start):
			chosen, chosenSample, best, alike = entry, first, start, []string{entry.Name}
		case isList(best) == isList(start):
			alike = append(alike, entry.Name)
		}
	}
	switch {
	case o.Sheet != "" && named < 0:
		return chosen, best, fault.Code("no_such_sheet", "sheet", o.Sheet, "sheets", all[:min(len(all), 40)]).Refusef("it has no sheet %q, only %.40q: name one of those with --sheet or input.sheet", o.Sheet, all[:min(len(all), 40)])
	case len(alike) > 1:
		return chosen, best, fault.Code("several_sheets", "sheets", alike[:min(len(alike), 40)]).Refusef("it has tables on the sheets %.40q: name one with --sheet or input.sheet", alike[:min(len(alike), 40)])
	case alike == nil:
		return chosen, best, fault.Code("empty_file").Refusef("it is empty, without even a header: have it saved again, or name a hidden sheet with --sheet")
	}
	if err := best.Check(); err != nil {
		return chosen, best, err
	}
	best, err := w.joinHeader(chosen, chosenSample, best, o.Header)
	return chosen, best, err
}

func (w *workbook) sample(entry sheetEntry) (first sample, _ error) {
	s, err := w.openSheet(entry)
	if err != nil {
		return first, err
	}
	defer s.tokens.Close()
	for len(first.rows) < table.SampleRows {
		if more, err := s.next(); !more {
			return first, err
		}
		row := make([]string, len(s.cells))
		for i, value := range s.cells {
			row[i] = strings.TrimSpace(string(value[:min(len(value), 4096)]))
		}
		first.rows, first.numbers = append(first.rows, row), append(first.numbers, s.number)
	}
	return first, nil
}
