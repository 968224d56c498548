package demo

import "testing"

func TestTheCheckOfTheTopicsSeesEachFault(t *testing.T) {
	released := map[string]int{"a": 1, "b": 1}
	for name, c := range map[string]struct {
		records          map[string]int
		arrived, surplus int
	}{
		"none":       {map[string]int{"a": 1, "b": 1}, 2, 0},
		"lost":       {map[string]int{"a": 1}, 1, 0},
		"repeated":   {map[string]int{"a": 3, "b": 1}, 2, 2},
		"a stranger": {map[string]int{"a": 1, "c": 1}, 1, 1},
	} {
		checks := compareRows(released, c.records, 2)
		if passed := checks[0].Passed() && checks[1].Passed(); checks[0].Got != c.arrived || checks[1].Got != c.surplus || passed != (name == "none") {
			t.Errorf("%s: %+v", name, checks)
		}
	}
}
