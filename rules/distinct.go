package rules

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
)

// A Distinct has what a [Rollup] keeps of a distinct metric.
//
// A value may occur in several groups, so the groups' counts do not add up. For each choice of the roll-up's columns, a value is
// therefore counted in only one of the groups that agree in those columns. Those counts do add up, to the exact result for that choice.
type Distinct struct {
	// Counts has the groups' counts for each choice of columns. Bit i of a choice stands for column i.
	Counts [][]int32
	// Sketches has one for each group, for a [Sketch].
	Sketches [][]byte
}

// countDistinct adds the distinct metrics to a finished roll-up. keys are those of the builder's groups.
func (v *Verdicts) countDistinct(out *Rollup, keys [][]string) {
	b := v.audit.rollupBuilder
	for i, terms := range b.terms {
		h := v.audit.hashed[terms[0].column]
		if terms[0].kind != countValues || h == nil {
			continue
		}
		locate, merged := out.Locator(), make([]int, len(keys))
		for group, rows := range b.groups.count(nil) {
			if rows > 0 {
				merged[group] = locate(keys[group])
			}
		}
		c, rows, repeats := newValueCounter(out), b.inputs.rowsOf(terms[0], v), h.order.repeats
		for position, hash := range h.order.numbers {
			if row := h.order.firstRows[position]; rows.has(row) {
				c.add(hash, merged[b.groups.byRow[row]])
			}
			for ; len(repeats) > 0 && int(repeats[0].position) == position; repeats = repeats[1:] {
				if row := repeats[0].row; rows.has(row) {
					c.add(hash, merged[b.groups.byRow[row]])
				}
			}
		}
		if out.Distinct == nil {
			out.Distinct = map[int]*Distinct{}
		}
		out.Distinct[i] = &c.Distinct
	}
}

// A valueCounter fills a [Distinct] from hashes in ascending order.
type valueCounter struct {
	Distinct
	// For each choice of columns, leaders has the first group that agrees with each group, and last has each leader's last hash.
	leaders [][]int
	last    [][]uint64
	// For each group, sizes and codes have the size and the last code of its sketch.
	sizes []int
	codes []uint32
}

func newValueCounter(r *Rollup) *valueCounter {
	groups := r.Len()
	c := &valueCounter{Distinct: Distinct{Sketches: make([][]byte, groups)}, sizes: make([]int, groups), codes: make([]uint32, groups)}
	for choice := range 1 << len(r.By) {
		leaders, first := make([]int, groups), map[string]int{}
		for group, keys := range r.keys() {
			for column := range keys {
				if choice>>column&1 == 0 {
					keys[column] = ""
				}
			}
			key := fmt.Sprintf("%q", keys)
			if _, known := first[key]; !known {
				first[key] = group
			}
			leaders[group] = first[key]
		}
		c.leaders, c.last, c.Counts = append(c.leaders, leaders), append(c.last, make([]uint64, groups)), append(c.Counts, make([]int32, groups))
	}
	return c
}

func (c *valueCounter) add(hash uint64, group int) {
	for choice, leaders := range c.leaders {
		if last := &c.last[choice][leaders[group]]; *last != hash {
			*last = hash
			c.Counts[choice][group]++
		}
	}
	if code := sketchCode(hash); code != c.codes[group] && c.sizes[group] < sketchSize {
		c.Sketches[group] = binary.AppendUvarint(c.Sketches[group], uint64(code-c.codes[group]))
		c.codes[group] = code
		c.sizes[group]++
	}
}

// sketchSize gives a standard error of 0.4%.
const sketchSize = 1 << 16

// sketchCode is the place of a hash in its range, as the bits of a float32. Those keep the order, and are too few to name a person.
func sketchCode(hash uint64) uint32 {
	return math.Float32bits(float32(int64(hash-firstHash+1)) / hashRange)
}

// A Sketch estimates how many different values some groups have, from the smallest of their hashes (k minimum values).
// The zero value is empty.
type Sketch struct {
	codes []uint32
	limit uint32 // if it is not zero, greater codes do not matter
}

// Add adds one of [Distinct.Sketches].
func (s *Sketch) Add(stored []byte) {
	for code := uint32(0); len(stored) > 0; {
		step, size := binary.Uvarint(stored)
		code += uint32(step)
		if size <= 0 || s.limit != 0 && code > s.limit {
			break
		}
		if len(s.codes) == cap(s.codes) {
			s.compact()
			s.codes = slices.Grow(s.codes, len(s.codes))
		}
		s.codes, stored = append(s.codes, code), stored[size:]
	}
}

func (s *Sketch) compact() {
	slices.Sort(s.codes)
	s.codes = slices.Compact(s.codes)
	if len(s.codes) >= sketchSize {
		s.codes, s.limit = s.codes[:sketchSize], s.codes[sketchSize-1]
	}
}

// Estimate returns the number of different values.
func (s *Sketch) Estimate() float64 {
	s.compact()
	if s.limit == 0 {
		return float64(len(s.codes))
	}
	return math.Round((sketchSize - 1) / float64(math.Float32frombits(s.limit)))
}
