package state

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"slices"
)

// entryVersion is the first byte of an entry. gob ignores the fields that it does not know, so a release
// that adds a field to [Delta] must mark the entries that use it with a higher version.
const entryVersion = 1

// ErrBadEntry means that an entry of a cluster's log can never be applied by this process.
var ErrBadEntry = errors.New("an entry of the changelog cannot be applied")

// An entry is a delta in a cluster's log.
type entry struct {
	Delta Delta
	File  storedFile
}

// A storedFile describes the file that comes with a delta. It is zero if there is none.
type storedFile struct {
	Checksums  []byte
	SharedName string // only in a cluster
}

// marshal stores each number as its distance from the one before, which takes about three bytes.
func (e entry) marshal() ([]byte, error) {
	e.Delta = mapNumbers(e.Delta, func(numbers []uint64) []uint64 {
		distances, last := make([]uint64, len(numbers)), uint64(0)
		for i, number := range numbers {
			distances[i], last = number-last, number
		}
		return distances
	})
	encoded := bytes.NewBuffer([]byte{entryVersion})
	err := gob.NewEncoder(encoded).Encode(e)
	return encoded.Bytes(), err
}

func unmarshalEntry(encoded []byte) (e entry, _ error) {
	if len(encoded) == 0 {
		return e, fmt.Errorf("%w: it is empty", ErrBadEntry)
	} else if encoded[0] > entryVersion {
		return e, fmt.Errorf("%w: it has version %d, and this sluice knows versions up to %d, so upgrade this node", ErrBadEntry, encoded[0], entryVersion)
	}
	if err := gob.NewDecoder(bytes.NewReader(encoded[1:])).Decode(&e); err != nil {
		return e, fmt.Errorf("%w: %w", ErrBadEntry, err)
	}
	e.Delta = mapNumbers(e.Delta, func(numbers []uint64) []uint64 {
		for i := 1; i < len(numbers); i++ {
			numbers[i] += numbers[i-1]
		}
		return numbers
	})
	return e, nil
}

// mapNumbers returns a copy of d, in which each list of numbers is replaced.
func mapNumbers(d Delta, replace func([]uint64) []uint64) Delta {
	if d.Forget != nil {
		d.Forget = &Forget{Numbers: replace(d.Forget.Numbers), Version: d.Forget.Version}
	}
	d.Releases = slices.Clone(d.Releases)
	for i, r := range d.Releases {
		d.Releases[i].Numbers = replace(r.Numbers)
	}
	if d.DND == nil {
		return d
	}
	dnd := *d.DND
	dnd.Groups, dnd.Listings = slices.Clone(dnd.Groups), slices.Clone(dnd.Listings)
	for i, g := range dnd.Groups {
		dnd.Groups[i].Numbers = replace(g.Numbers)
	}
	for i, g := range dnd.Listings {
		dnd.Listings[i].Numbers = replace(g.Numbers)
	}
	d.DND = &dnd
	return d
}
