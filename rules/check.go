package rules

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"regexp"
	"unicode/utf8"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
)

// An outcome is a rule's result for one cell.
type outcome = byte

const (
	blank outcome = iota
	passes
	fails
	ambiguous
)

// A cellCheck is the part of a rule that looks at one cell at a time.
type cellCheck struct {
	Rule
	in, notIn keySet
	regex     *regexp.Regexp
	ascii     *automaton // regex for ASCII text, or nil
	bounds    *bounds    // nil without
}

func newCellCheck(r Rule, given Given) (c *cellCheck, err error) {
	c = &cellCheck{Rule: r, in: newKeySet(r.In), notIn: newKeySet(r.NotIn)}
	if r.Regex != "" {
		if _, err := regexp.Compile(r.Regex); err != nil {
			return nil, fmt.Errorf("%w: fix it, using RE2 syntax", err)
		}
		if c.regex, err = regexp.Compile(`^(?:` + r.Regex + `)$`); err != nil {
			return nil, err
		}
		c.ascii = compileRegex(r.Regex)
	}
	if r.Min+r.Max != "" {
		c.bounds, err = newBounds(r.Min, r.Max, given)
	}
	return c, err
}

func (c *cellCheck) judge(text []byte) outcome {
	text = bytes.TrimSpace(text)
	if len(text) == 0 || string(text) == "NaN" {
		return blank
	}
	if c.bounds != nil {
		if within, err := c.bounds.containsText(text); err != nil && !errors.Is(err, cell.ErrUnreadable) {
			return ambiguous
		} else if !within {
			return fails
		}
	}
	if l := c.Length; l != nil {
		if length := countCharacters(text); length < l.Min || length > l.Max && l.Max > 0 {
			return fails
		}
	}
	if len(c.in) > 0 && !c.in.has(text) || len(c.notIn) > 0 && c.notIn.has(text) || c.regex != nil && !c.matchesRegex(text) {
		return fails
	}
	return passes
}

func (c *cellCheck) matchesRegex(text []byte) bool {
	if c.ascii != nil {
		if matches, known := c.ascii.try(text); known {
			return matches != 0
		}
	}
	return c.regex.Match(text)
}

// countCharacters counts the bytes that start a UTF-8 character.
func countCharacters(text []byte) (count int) {
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64(text)
		count += 8 - bits.OnesCount64(word&^(word<<1)&0x8080808080808080)
	}
	for _, b := range text {
		if utf8.RuneStart(b) {
			count++
		}
	}
	return count
}

// An AmbiguousCell is the error for a cell that a rule cannot judge without a setting, such as the date order.
type AmbiguousCell struct {
	Row    int // from 1
	Column string
	Value  string // empty if it is no longer known
	Reason error
}

func (a *AmbiguousCell) Error() string {
	if a.Value == "" {
		return fmt.Sprintf("row %d has a value in %s that is unclear, and %v", a.Row, a.Column, a.Reason)
	}
	return fmt.Sprintf("row %d has %q in %s, and %v", a.Row, a.Value, a.Column, a.Reason)
}

func (c *cellCheck) kernel() *cellKernel[outcome] {
	kernel := &cellKernel[outcome]{exact: true, judge: c.judge}
	if !c.judgesText() {
		kernel.direct = c.bounds.judgeValues
	}
	return kernel
}

// forNumbers returns the check for a column that is not text, and so has no decimal comma.
func (c *cellCheck) forNumbers() *cellCheck {
	other := *c
	if c.bounds != nil {
		other.bounds = new(*c.bounds)
		other.bounds.conventions.Decimal = ""
	}
	return &other
}

func isText(kind arrow.DataType) bool {
	if encoded, ok := kind.(*arrow.DictionaryType); ok {
		kind = encoded.ValueType
	}
	return arrow.IsBaseBinary(kind.ID())
}

// reader returns a reader that adds failing rows to r. An ambiguous cell is an error. If the rule has
// a when, that error waits until it is known whether the rule applies to the row.
func (c *cellCheck) reader(column string, r *runningRule) columnReader {
	kernels, marks := map[bool]*cellKernel[outcome]{true: c.kernel(), false: c.forNumbers().kernel()}, [4]uint64{fails: 1}
	if c.Required {
		marks[blank] = 1
	}
	return func(firstRow int, cells arrow.Array) error {
		outcomes := make([]outcome, cells.Len())
		_ = kernels[isText(cells.DataType())].run(cells, outcomes) // every flat column has text
		add := func(set rowSet, marks [4]uint64) {
			set.addEach(firstRow, len(outcomes), func(start, end int) (word uint64) {
				if bytes.Count(outcomes[start:end], []byte{passes}) == end-start {
					return 0
				}
				for i, o := range outcomes[start:end] {
					word |= marks[o&3] << (i & 63)
				}
				return word
			})
		}
		add(r.failed, marks)
		row := bytes.IndexByte(outcomes, ambiguous)
		if row < 0 {
			return nil
		}
		text := cell.Format(cells)(nil, row)
		_, reason := c.bounds.containsText(text)
		if r.When == nil {
			return &AmbiguousCell{firstRow + row + 1, column, string(text), reason}
		}
		add(r.unclear, [4]uint64{ambiguous: 1})
		r.ambiguity.Store(&AmbiguousCell{Column: column, Reason: reason})
		return nil
	}
}
