package delivery

import "testing"

func TestAMeasurementIsRepeatedWhileTimeIsStolen(t *testing.T) {
	for _, c := range []struct {
		name                    string
		shares                  []float64
		attempt, repeated, kept int
	}{
		{"a quiet machine", []float64{0.01}, 0, 0, 0},
		{"a burst", []float64{0.5, 0.04, 0}, 2, 2, 0},
		{"a machine that stays busy", []float64{0.5, 0.1, 0.2, 0.3}, 1, 3, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			stolen, attempts := 0.0, 0
			counter := stealCounter{times: func() (float64, float64) { return stolen, float64(attempts) }}
			got := withoutSteal(&counter, func() int {
				stolen += c.shares[attempts]
				attempts++
				return attempts - 1
			})
			if got != c.attempt || counter.repeated != c.repeated || counter.kept != c.kept {
				t.Errorf("got attempt %d with %d repeated and %d kept, want %d, %d and %d", got, counter.repeated, counter.kept, c.attempt, c.repeated, c.kept)
			}
		})
	}
}
