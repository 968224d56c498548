package rules

import (
	"errors"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
)

// When picks rows by a column's value, compared by [cell.Key]. A null counts as "".
type When struct {
	Column string   `json:"column"           yaml:"column"`
	In     []string `json:"in,omitempty"     yaml:"in"`
	NotIn  []string `json:"not_in,omitempty" yaml:"not_in"`
}

// Validate reports a wrong setting. A nil When is valid, and picks every row.
func (w *When) Validate() error {
	if w != nil && (w.Column == "" || (len(w.In) == 0) == (len(w.NotIn) == 0)) {
		return errors.New("when needs a column, and either in or not_in, as in {column: channel, in: [ivr]}")
	}
	return nil
}

// Picker returns a function that sets picked[i] if cell i matches. The function is safe for concurrent use.
func (w *When) Picker() func(cells arrow.Array, picked []bool) {
	listed, wanted := newKeySet(w.NotIn), len(w.In) > 0
	if wanted {
		listed = newKeySet(w.In)
	}
	// The kernel gives false for a null. So it computes whether a cell's result differs from that of an empty cell.
	blank := listed.has(nil) == wanted
	kernel := &cellKernel[bool]{exact: true, judge: func(text []byte) bool { return (listed.has(text) == wanted) != blank }}
	return func(cells arrow.Array, picked []bool) {
		clear(picked)
		_ = kernel.run(cells, picked) // every flat column has text
		for row := 0; blank && row < len(picked); row++ {
			picked[row] = !picked[row]
		}
	}
}

type keySet map[string]struct{}

func newKeySet(texts []string) keySet {
	set := keySet{}
	for _, text := range texts {
		set[string(cell.Key(nil, []byte(text)))] = struct{}{}
	}
	return set
}

func (s keySet) has(text []byte) bool {
	var scratch [scratchSize]byte
	_, found := s[string(cell.Key(scratch[:], text))]
	return found
}
