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
		if terms[0].kind != countValues {
			continue
		}
		locate, merged := out.Locator(), make([]int16, len(keys))
		for group, rows := range b.groups.count(nil) {
			if rows > 0 {
				merged[group] = int16(locate(keys[group]))
			}
		}
		groupOf := slices.Repeat([]int16{leftOut}, len(b.groups.byRow))
		for row := range b.inputs.rowsOf(terms[0], v).all() {
			groupOf[row] = merged[b.groups.byRow[row]]
		}
		c := newValueCounter(out)
		c.count(&v.audit.hashed[terms[0].column].order, groupOf)
		if out.Distinct == nil {
			out.Distinct = map[int]*Distinct{}
		}
		out.Distinct[i] = &c.Distinct
	}
}

// leftOut is the group of a row that does not match the metric's when.
const leftOut = -1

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

// count takes each row's group. Most values are in one row, and those count under every choice.
func (c *valueCounter) count(o *order, groupOf []int16) {
	firstGroups := make([]int16, len(o.firstRows))
	for position, row := range o.firstRows { // in a loop of its own, its cache misses overlap
		firstGroups[position] = groupOf[row]
	}
	singles, repeats := make([]int32, len(c.Sketches)), o.repeats
	for position, group := range firstGroups {
		hash := o.numbers[position]
		if len(repeats) > 0 && int(repeats[0].position) == position {
			c.addRepeated(hash, group)
			for ; len(repeats) > 0 && int(repeats[0].position) == position; repeats = repeats[1:] {
				c.addRepeated(hash, groupOf[repeats[0].row])
			}
		} else if group != leftOut {
			singles[group]++
			c.addToSketch(hash, group)
		}
	}
	for _, counts := range c.Counts {
		for group, count := range singles {
			counts[group] += count
		}
	}
}

func (c *valueCounter) addRepeated(hash uint64, group int16) {
	if group == leftOut {
		return
	}
	for choice, leaders := range c.leaders {
		if last := &c.last[choice][leaders[group]]; *last != hash {
			*last = hash
			c.Counts[choice][group]++
		}
	}
	c.addToSketch(hash, group)
}

func (c *valueCounter) addToSketch(hash uint64, group int16) {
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
