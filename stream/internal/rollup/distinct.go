package rollup

import "sluice/rules"

// A distinctCount adds up a distinct metric. It is exact for one batch, and needs the sketches only for more.
type distinctCount struct {
	batches, lastAdded int
	exact              int64
	undecoded          [][]byte // the first batch's sketches
	sketch             rules.Sketch
}

// add adds one group of the batch with a number. choice is as in [rules.Distinct].
func (c *distinctCount) add(from *rules.Distinct, batch, group, choice int) {
	if group >= len(from.Sketches) { // it was added for results, and has no rows
		return
	}
	if c.lastAdded != batch {
		c.batches, c.lastAdded = c.batches+1, batch
	}
	c.exact, c.undecoded = c.exact+int64(from.Counts[choice][group]), append(c.undecoded, from.Sketches[group])
	if c.isEstimate() {
		for _, sketch := range c.undecoded {
			c.sketch.Add(sketch)
		}
		c.undecoded = nil
	}
}

func (c *distinctCount) isEstimate() bool { return c.batches > 1 }

func (c *distinctCount) value() float64 {
	if c.isEstimate() {
		return min(c.sketch.Estimate(), float64(c.exact))
	}
	return float64(c.exact)
}
