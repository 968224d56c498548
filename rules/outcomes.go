package rules

// Outcomes count released numbers by the results of their calls.
type Outcomes struct {
	Contacted int `json:"contacted"`
	Free      int `json:"free"`
	Invalid   int `json:"invalid"`
	DND       int `json:"dnd"`
	// ContactRate is the share of these numbers at which somebody answered: Contacted and DND.
	ContactRate float64 `json:"contact_rate"`
}

// Reached counts the numbers at which somebody answered.
func (o Outcomes) Reached() int { return o.Contacted + o.DND }

// GivenBack counts the numbers that no longer hold a place in a sample.
func (o Outcomes) GivenBack() int { return o.Free + o.Invalid }

// Plus returns the sum of two counts, with its contact rate.
func (o Outcomes) Plus(other Outcomes) Outcomes {
	sum := Outcomes{Contacted: o.Contacted + other.Contacted, Free: o.Free + other.Free, Invalid: o.Invalid + other.Invalid, DND: o.DND + other.DND}
	if all := sum.Reached() + sum.GivenBack(); all > 0 {
		sum.ContactRate = float64(sum.Reached()) / float64(all)
	}
	return sum
}
