package diff

import "unsafe"

const cacheLine = 64

// prefetchBytes is prefetch for up to four lines of data, from an offset on. Its spare capacity counts too.
func prefetchBytes(data []byte, from, size int) {
	data = data[:cap(data)]
	for at := from; at < min(from+size+cacheLine-1, from+4*cacheLine, len(data)); at += cacheLine {
		prefetch(unsafe.Pointer(&data[at]))
	}
}
