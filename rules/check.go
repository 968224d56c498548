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

// An outcome is what a rule finds of one cell.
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
	bounds    *bounds // nil without
}

func newCellCheck(r Rule, given Given) (c *cellCheck, err error) {
	c = &cellCheck{Rule: r, in: newKeySet(r.In), notIn: newKeySet(r.NotIn)}
	if r.Regex != "" {
		if _, err := regexp.Compile(r.Regex); err != nil {
			return nil, fmt.Errorf("%w: mend it, in the syntax of RE2", err)
		}
		if c.regex, err = regexp.Compile(`^(?:` + r.Regex + `)$`); err != nil {
			return nil, err
		}
	}
	if r.Min+r.Max != "" {
		c.bounds, err = newBounds(r.Min, r.Max, given)
	}
	return c, err
}

func (c *cellCheck) judge(text []byte) outcome {
	if text = bytes.TrimSpace(text); len(text) == 0 || string(text) == "NaN" {
		return blank
	}
	if c.bounds != nil {
		if within, err := c.bounds.holdText(text); err != nil && !errors.Is(err, cell.ErrUnreadable) {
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
	if len(c.in) > 0 && !c.in.has(text) || len(c.notIn) > 0 && c.notIn.has(text) || c.regex != nil && !c.regex.Match(text) {
		return fails
	}
	return passes
}

// countCharacters counts the bytes that start one.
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

// An AmbiguousCell is one that a rule cannot judge without a setting.
type AmbiguousCell struct {
	Row    int // from 1
	Column string
	Value  string
	Reason error
}

func (a *AmbiguousCell) Error() string {
	return fmt.Sprintf("row %d has %q in %s, and %v", a.Row, a.Value, a.Column, a.Reason)
}

// reader returns what adds the rows that fail to a set.
func (c *cellCheck) reader(column string, failed rowSet) columnReader {
	kernel := &cellKernel[outcome]{exact: true, judge: c.judge}
	if !c.judgesText() {
		kernel.direct = c.bounds.judgeValues
	}
	marks := [4]uint64{fails: 1}
	if c.Required {
		marks[blank] = 1
	}
	return func(firstRow int, cells arrow.Array) error {
		outcomes := make([]outcome, cells.Len())
		_ = kernel.run(cells, outcomes) // every flat column has text
		var worst outcome
		failed.addEach(firstRow, len(outcomes), func(start, end int) (word uint64) {
			if bytes.Count(outcomes[start:end], []byte{passes}) == end-start {
				return 0
			}
			for i, o := range outcomes[start:end] {
				word, worst = word|marks[o&3]<<(i&63), max(worst, o)
			}
			return word
		})
		for row := 0; worst == ambiguous; row++ {
			if outcomes[row] == ambiguous {
				text := cell.Format(cells)(nil, row)
				_, reason := c.bounds.holdText(text)
				return &AmbiguousCell{firstRow + row + 1, column, string(text), reason}
			}
		}
		return nil
	}
}
