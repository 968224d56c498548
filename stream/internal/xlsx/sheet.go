package xlsx

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"sluice/stream/internal/fault"
)

// A sheet gives its rows that are not empty.
type sheet struct {
	*workbook
	tokens *tokens

	number int      // of the last row, from 1
	cells  [][]byte // its values up to the last one, and nil where there is none
	text   []byte
	// These are the attributes of the cell that is being read.
	reference, kind []byte
}

func (w *workbook) openSheet(entry sheetEntry) (*sheet, error) {
	t, err := w.tokens(entry.part)
	if err != nil {
		return nil, damaged(err)
	}
	return &sheet{workbook: w, tokens: t}, nil
}

// next returns false at the end.
func (s *sheet) next() (bool, error) {
	for {
		found, err := s.tokens.nextStart("worksheet")
		if !found {
			return false, damaged(errors.Join(err, s.tokens.drain()))
		} else if string(s.tokens.name) != "row" {
			continue
		}
		if number, err := strconv.Atoi(string(s.tokens.reference)); err == nil {
			s.number = number
		} else {
			s.number++
		}
		if filled, err := s.readRow(); err != nil {
			return false, fmt.Errorf("row %d: %w", s.number, damaged(err))
		} else if filled {
			return true, nil
		}
	}
}

func (s *sheet) readRow() (filled bool, _ error) {
	s.cells, s.text = s.cells[:0], s.text[:0]
	for column := 0; ; {
		found, err := s.tokens.nextStart("row")
		if !found {
			return filled, err
		} else if string(s.tokens.name) != "c" {
			continue
		}
		column++
		if len(s.tokens.reference) > 0 {
			column = columnNumber(s.tokens.reference)
		}
		value, err := s.readCell()
		switch {
		case err != nil:
			return false, err
		case len(value) == 0:
			continue
		case column <= len(s.cells):
			return false, errors.New("its cells are out of order")
		case int64(column) > s.limits.Columns:
			return false, s.limits.CheckColumns(column)
		}
		s.cells, filled = append(append(s.cells, make([][]byte, column-1-len(s.cells))...), value), filled || len(bytes.TrimSpace(value)) > 0
	}
}

// columnNumber gives 28 for AB7.
func columnNumber(reference []byte) (number int) {
	const lowerCase = 'a' - 'A'
	for i := 0; i < min(len(reference), 4) && reference[i]-'0' > 9; i++ {
		number = number*26 + int(reference[i]&^lowerCase) - 'A' + 1
	}
	return number
}

// readCell returns the cell's value, not its formatted text. Only dates are formatted.
func (s *sheet) readCell() (_ []byte, err error) {
	before, hasFormula, style := len(s.text), false, 0
	s.reference, s.kind = append(s.reference[:0], s.tokens.reference...), append(s.kind[:0], s.tokens.cell...)
	if len(s.tokens.style) > 0 && (len(s.kind) == 0 || s.kind[0] == 'n') {
		style, _ = strconv.Atoi(string(s.tokens.style))
	}
	if s.text, hasFormula, err = s.tokens.appendText(s.text, "c"); err != nil {
		return nil, err
	}
	switch value, kind := s.text[before:], string(s.kind); {
	case len(value) == 0 && hasFormula && kind != "str":
		return nil, fault.Code("formula_not_calculated", "cell", fmt.Sprintf("%.10s", s.reference)).Refusef("the formula in %.10s has never been calculated: open the workbook in Excel, and save it", s.reference)
	case len(value) == 0:
		return nil, nil
	case kind == "s":
		position, err := strconv.Atoi(string(bytes.TrimSpace(value)))
		if shared, ok := s.shared.at(position); err == nil && ok {
			return shared, nil
		}
		return nil, errors.New("a cell refers to text that is not there")
	case kind == "b":
		return strconv.AppendBool(nil, string(value) == "1" || string(value) == "true"), nil
	case kind == "" || kind == "n":
		return s.formatNumber(value, style >= 0 && style < len(s.isDate) && s.isDate[style]), nil
	default:
		return value, nil
	}
}

const lastSerial = 2958465 // 31 December 9999

func (s *sheet) formatNumber(text []byte, isDate bool) []byte {
	if !isDate && !bytes.ContainsAny(text, ".eE") {
		return text
	}
	value, err := strconv.ParseFloat(string(text), 64)
	switch size := math.Abs(value); {
	case err != nil || size >= 1e21 || size < 1e-9 && value != 0 || math.IsNaN(value):
		return text
	case !isDate || value < 0 || value >= lastSerial+1:
		return s.keep(strconv.AppendFloat(s.text, value, 'f', -1, 64)) // Excel writes 0.1 as 0.10000000000000001
	}
	epoch, layout := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC), "2006-01-02 15:04:05.999"
	if s.from1904 {
		epoch = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	} else if value < 61 { // Excel has a 29 February 1900
		epoch = epoch.AddDate(0, 0, 1)
	}
	if value < 1 {
		layout = "15:04:05.999"
	} else if value == math.Trunc(value) {
		layout = time.DateOnly
	}
	return s.keep(time.UnixMilli(epoch.UnixMilli()+int64(math.Round(value*86400e3))).UTC().AppendFormat(s.text, layout))
}

// keep takes the row's text with one more value, and returns that value.
func (s *sheet) keep(longer []byte) []byte {
	value := longer[len(s.text):]
	s.text = longer
	return value
}
