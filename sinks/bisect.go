package sinks

// A bisector finds the rows that a database refuses, by halving the chunk. A row counts as refused only if it failed alone.
type bisector struct {
	suspects int // the first pending rows, of which one is bad
	stride   int // limits chunks after a bad row, as more may follow; zero before the first
	clean    int // good rows since the last bad one
}

func (h *bisector) limit(rows int) int {
	switch {
	case h.suspects > 0:
		return min(rows, max(h.suspects/2, 1))
	case h.stride > 0:
		return min(rows, h.stride)
	}
	return rows
}

func (h *bisector) passed(rows int) {
	if h.suspects == 0 && h.stride > 0 {
		h.stride = max(h.stride, 2*rows)
	}
	h.suspects, h.clean = max(h.suspects-rows, 0), h.clean+rows
}

// failed records a failed chunk, and reports whether its first row is now known to be bad.
func (h *bisector) failed(rows int) bool {
	h.suspects = rows
	if rows > 1 {
		return false
	}
	*h = bisector{stride: max(h.clean/2, 1)}
	return true
}

// inStretch reports whether the last rows were nearly all bad.
func (h *bisector) inStretch() bool { return h.stride == 1 && h.clean == 0 }
