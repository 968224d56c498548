package lists

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/state"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/input"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/settings"
	"sluice/stream/internal/table"
)

// A dndReader turns the rows of a file into the opt-outs of a change.
type dndReader struct {
	change      *dndChange
	tally       *Tally
	numbers     *rules.ListReader
	conventions cell.Conventions
	filter      rowFilter
	until       arrow.Date32 // for a row that has no day of its own
	today       arrow.Date32

	layout       *dndLayout
	picked       int    // rows that the filter has taken
	firstSkipped string // the value in the first row that it has not

	// The present run of rows, and the present row.
	cells       []cell.Formatter
	phones      []phoneColumn
	index, line int
	found       []uint64
	scratch     []byte
}

// A phoneColumn has what [rules.ListReader.Read] made of each whole cell in a run.
type phoneColumn struct {
	position int
	numbers  []uint64
}

// readOptOuts adds the opt-outs of a list to c, and reports all else to tally.
func (s *Service) readOptOuts(ctx context.Context, list List, c *dndChange, tally *Tally) error {
	until, untilErr := s.parseUntil(c.Until)
	filter, err := parseWhen(c.When)
	if err := cmp.Or(untilErr, err); err != nil {
		return err
	}
	r := &dndReader{change: c, tally: tally, conventions: s.Config.Conventions(list.Input), filter: filter, until: until, today: s.Config.Today()}
	phone := s.phoneColumn(list)
	phone.Remedy += ". If the file has no header, name its columns, as in --columns area,phone --area-column area"
	if list.PhoneColumn != "" {
		phone.Names = columnNames(list.PhoneColumn)
	}
	_, err = s.openList(list, []column.Wanted{phone}, func(file *input.Table, numbers *rules.ListReader) error {
		r.numbers = numbers
		err := file.ScanAll(ctx, func(header []string, columns []arrow.Array, lines []int) (err error) {
			if r.layout == nil || len(header) > len(r.layout.header) {
				r.layout, err = findLayout(header, phone, list.PhoneColumn, c.DNDOptions, filter.column)
			}
			if err != nil || columns == nil {
				return err
			}
			return r.readRun(columns, lines)
		})
		if err != nil {
			return err
		}
		return r.finish()
	})
	return err
}

func (r *dndReader) finish() error {
	if r.layout == nil { // JSON without an object has no columns
		return nil
	}
	r.tally.PhoneColumns, r.tally.UnusedColumns = r.layout.names(r.layout.phones), r.layout.names(r.layout.unused)
	if r.picked == 0 && r.tally.Skipped > 0 {
		return fault.Code("no_row_chosen").Refusef("--when %s fits none of its rows (of %d; the first has %q): check the values",
			redact.Excerpt(r.change.When), r.tally.Skipped, redact.Excerpt(r.firstSkipped))
	}
	return nil
}

func (r *dndReader) readRun(columns []arrow.Array, lines []int) error {
	l := r.layout
	for _, position := range append([]int{l.reason, l.until, l.area, l.when}, l.phones...) {
		if position >= 0 && columns[position] == nil {
			return fault.Code("nested_column", "column", redact.Excerpt(l.header[position])).Refusef("its column %q is nested: export it as text, or pass --ignore-columns", redact.Excerpt(l.header[position]))
		}
	}
	r.cells, r.phones = table.Formatters(columns), r.phones[:0]
	for _, position := range l.phones {
		if len(l.phones) > 1 && !mayHoldNumbers(columns[position]) { // such as has_phone
			continue
		}
		numbers, err := r.numbers.Read(columns[position])
		if err != nil {
			return fault.Code("wrong_column_type").Refusef("the phone column %q cannot be read, as %w", redact.Excerpt(l.header[position]), err)
		}
		r.phones = append(r.phones, phoneColumn{position, numbers})
	}
	searched := slices.DeleteFunc(slices.Clone(l.searched), func(position int) bool { return !mayHoldNumbers(columns[position]) })
	r.change.optOuts = withRoom(r.change.optOuts, len(lines))
	for index, line := range lines {
		r.index, r.line = index, line
		wanted, err := r.isWanted()
		if err != nil {
			return err
		} else if wanted {
			r.readRow(searched)
		}
	}
	return nil
}

func mayHoldNumbers(cells arrow.Array) bool {
	return cells != nil && !slices.Contains([]arrow.Type{arrow.BOOL, arrow.DATE32, arrow.DATE64, arrow.TIMESTAMP}, table.ValueType(cells))
}

// text returns a cell of the present row, or nothing for a missing column. It is valid until the next call.
func (r *dndReader) text(position int) []byte {
	if position < 0 || r.cells[position] == nil {
		return nil
	}
	r.scratch = r.cells[position](r.scratch[:0], r.index)
	return bytes.TrimSpace(r.scratch)
}

// report shows the present row's first phone cell together with another cell.
func (r *dndReader) report(position int, problem string) {
	phone := string(r.text(r.layout.phones[0]))
	r.tally.report(r.line, phone+" "+string(r.text(position)), problem)
}

// isWanted applies --when. Without that option, it refuses a row whose flag says that the person has not opted out.
func (r *dndReader) isWanted() (bool, error) {
	l := r.layout
	if l.when < 0 {
		for _, position := range l.flags {
			if hasKey(noWords, r.text(position)) {
				name := redact.Excerpt(l.header[position])
				return false, fault.Code("not_all_opt_outs").Refusef("its column %q says %q in row %d, so not every row may be an opt-out: "+
					"pick the rows with --when %s=VALUE, or list them all with --ignore-columns %[4]s", name, r.text(position), r.line, name)
			}
		}
		return true, nil
	}
	value := r.text(l.when)
	if hasKey(r.filter.keys, value) {
		r.picked++
		return true, nil
	}
	if r.tally.Skipped == 0 {
		r.firstSkipped = string(value)
	}
	r.tally.Skipped++
	if r.filter.meansYes && hasKey(yesWords, value) {
		r.report(l.when, FaultWhen)
	}
	return false, nil
}

func (r *dndReader) readRow(searched []int) {
	until, readable := r.readUntil()
	if until < r.today {
		r.tally.Expired++
		return
	}
	r.readNumbers()
	if len(r.found) > 0 {
		reason := r.readReason()
		for _, number := range r.found {
			r.change.optOuts = append(r.change.optOuts, optOut{number, until, reason})
		}
		if !readable {
			r.report(r.layout.until, FaultUntil)
		}
	}
	for _, position := range searched {
		for _, number := range r.numbers.Mentions(r.text(position)) {
			if !slices.Contains(r.found, number) {
				name := cmp.Or(r.layout.header[position], fmt.Sprint("column ", position+1))
				r.tally.report(r.line, rules.E164(number)+" in "+name, FaultElsewhere)
			}
		}
	}
}

// readUntil returns the row's last day. If that cannot be read, the row has no end.
func (r *dndReader) readUntil() (_ arrow.Date32, readable bool) {
	text := string(r.text(r.layout.until))
	if text == "" {
		return r.until, true
	}
	day, ok := r.tally.readDay(r.conventions, text)
	if !ok || mayMeanNever(text, day, r.today) {
		return state.Forever, false
	}
	return day, true
}

// mayMeanNever reports whether a past date has a two-digit year. Oracle shows the year 9999 as 31-DEC-99.
func mayMeanNever(text string, day, today arrow.Date32) bool {
	if day >= today {
		return false
	}
	_, notSerial := strconv.ParseFloat(text, 64)
	return notSerial != nil && !strings.Contains(text, settings.FormatDay(day)[:4])
}

// readReason returns the row's [optOut.reason].
func (r *dndReader) readReason() int32 {
	c, reason := r.change, r.text(r.layout.reason)
	if len(reason) == 0 {
		return 0
	}
	if len(c.reasons) == 0 || c.reasons[len(c.reasons)-1] != string(reason) {
		c.reasons = append(c.reasons, string(reason))
	}
	return int32(len(c.reasons))
}

// readNumbers fills r.found from the row's phone cells. It reports each cell that seems to have a mistyped
// number, and a row with no number at all. A cell such as "none" beside a usable one is no problem.
func (r *dndReader) readNumbers() {
	r.found = r.found[:0]
	var area []byte
	if r.layout.area >= 0 {
		area = bytes.Clone(cell.Key(nil, r.text(r.layout.area)))
	}
	reported := false
	shown, shownFault := r.layout.phones[0], rules.TagMissing // for a row with no number
	for _, phone := range r.phones {
		whole := phone.numbers[r.index]
		problem := rules.Fault(whole)
		if problem == "" && len(area) == 0 {
			r.found = append(r.found, whole)
			continue
		} else if problem == rules.TagMissing {
			continue
		}
		text := r.text(phone.position)
		numbers, leftover := r.numbers.Split(area, text)
		r.found = append(r.found, numbers...)
		if leftover || len(numbers) == 0 && table.LooksLikeNumber(string(text)) {
			r.tally.report(r.line, strings.TrimSpace(string(area)+" "+string(text)), problem)
			reported = true
		} else if shownFault == rules.TagMissing {
			shown, shownFault = phone.position, problem
		}
	}
	if len(r.found) == 0 && !reported {
		r.tally.report(r.line, string(r.text(shown)), shownFault)
	}
}
