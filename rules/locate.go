package rules

import (
	"bytes"
	"slices"
	"strings"
)

// GroupKey returns the key that a cell's text has in a [RollupColumn].
func (p Profile) GroupKey(column string, text []byte) string {
	return groupKey(p, column)([]byte(shorten(string(bytes.TrimSpace(text)))))
}

// keys returns each group's key in each column.
func (r *Rollup) keys() [][]string {
	all := make([][]string, r.Len())
	for i := range all {
		for column, value := range r.Group(i).Values {
			all[i] = append(all[i], r.By[column].Keys[value])
		}
	}
	return all
}

// Locator returns a function that finds the group which counts the rows with some keys, one for each of By.
// That may be a merged group. If no group does, the function adds an empty one whose values are all [Other].
func (r *Rollup) Locator() func(keys []string) int {
	positions := map[string]int{}
	for i, keys := range r.keys() {
		positions[strings.Join(keys, "\x00")] = i
	}
	return func(keys []string) int {
		keys = slices.Clone(keys)
		for i, column := range r.By {
			if len(column.Keys) == 1 && column.Keys[0] == Other { // it had too many values
				keys[i] = Other
			}
		}
		for column := len(keys); column >= 0; column-- {
			if column < len(keys) {
				keys[column] = Other
			}
			if at, found := positions[strings.Join(keys, "\x00")]; found {
				return at
			}
		}
		positions[strings.Join(keys, "\x00")] = r.Len()
		r.addOther()
		return r.Len() - 1
	}
}

func (r *Rollup) addOther() {
	for i := range r.By {
		c := &r.By[i]
		if !slices.Contains(c.Keys, Other) {
			c.Names, c.Keys = append(c.Names, Other), append(c.Keys, Other)
		}
		r.Values = append(r.Values, int32(slices.Index(c.Keys, Other)))
	}
	r.Counts, r.Terms = append(r.Counts, make([]int64, 2+len(r.Tags))...), append(r.Terms, make([]float64, 2*len(r.Metrics))...)
}
