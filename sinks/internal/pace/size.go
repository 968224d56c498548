package pace

import "time"

const fewestRows, firstRows = 50, 250

// A Size turns the time that a chunk should take into a number of rows. The zero value starts small.
type Size struct {
	rows     int
	quickest time.Duration // of all chunks
	smallest bool          // a chunk has had the fewest rows, so quickest is what any chunk costs
}

// Rows returns the size of the next chunk.
func (s *Size) Rows() int {
	if s.rows == 0 {
		return firstRows
	}
	return s.rows
}

// Adapt takes the time of a chunk with so many rows. The size at most doubles or halves.
func (s *Size) Adapt(rows int, took, aim time.Duration) {
	if s.quickest == 0 || took < s.quickest {
		s.quickest = took
	}
	s.smallest = s.smallest || rows <= fewestRows
	if s.smallest { // or a load into a distant database would be nearly all round trips
		aim = max(aim, min(2*s.quickest, time.Second))
	}
	current, fitting := s.Rows(), int(float64(rows)*aim.Seconds()/max(took.Seconds(), 1e-6))
	// A chunk that a rate cap or a bad row kept small says nothing about a larger one, unless it was slow.
	if took > aim {
		s.rows = max(min(current, fitting), current/2, fewestRows)
	} else {
		s.rows = max(current, min(fitting, 2*rows))
	}
}
