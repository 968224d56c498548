package state

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
)

// In a cluster, the checkpoints of partial batches reach every node, so their bytes must too. SyncParcels
// uploads what is new as pieces, and the next leader writes the pieces into its own parcels in the order of their names.
// Pieces that no checkpoint covers do no harm, as on one machine: those bytes are written again later.
//
// Reading the records from Kafka again would save that upload. But they may be gone by then, and automatic batches would be cut differently.

// A piece is some bytes of a parcel. Its name is its term, its position in that term, the parcel and the offset.
type piece struct {
	name   string
	offset int64
	whole  bool // its upload was finished
}

const pieceName = termDigits + "-%020d-%d-%d"

type sharedParcels struct {
	mu       sync.Mutex
	uploads  int64
	byNumber map[uint64]*sharedParcel // nil until the earlier terms' pieces are listed
	// unremoved has the pieces whose removal has failed.
	unremoved []piece
}

type sharedParcel struct {
	mu       sync.Mutex
	pieces   []piece
	isLocal  bool       // this node has all its pieces
	unsynced [][2]int64 // the start and the end of each run of writes
}

// listParcelsLocked waits until a parcel is needed, so that a node can take over and record opt-outs while the shared files are out of reach.
func (t *Term) listParcelsLocked() error {
	if t.parcels.byNumber != nil {
		return nil
	}
	names, err := t.store.shared.List(parcelsFolder)
	if err != nil {
		return err
	}
	t.parcels.byNumber = map[uint64]*sharedParcel{}
	for _, name := range names {
		var term, upload, offset int64
		var number uint64
		if _, err := fmt.Sscanf(name, "%d-%d-%d-%d", &term, &upload, &number, &offset); err == nil && term < t.number {
			p := t.parcelLocked(number)
			p.pieces = append(p.pieces, piece{name, offset, name == fmt.Sprintf(pieceName, term, upload, number, offset)})
		}
	}
	return nil
}

func (t *Term) parcelLocked(number uint64) *sharedParcel {
	if t.parcels.byNumber[number] == nil {
		t.parcels.byNumber[number] = &sharedParcel{}
	}
	return t.parcels.byNumber[number]
}

// withParcel calls use with a parcel's lock held.
func (t *Term) withParcel(number uint64, use func(*sharedParcel) error) error {
	t.parcels.mu.Lock()
	if err := t.listParcelsLocked(); err != nil {
		t.parcels.mu.Unlock()
		return err
	}
	p := t.parcelLocked(number)
	t.parcels.mu.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	return use(p)
}

func (t *Term) parcelNumbers() ([]uint64, error) {
	t.parcels.mu.Lock()
	defer t.parcels.mu.Unlock()
	err := t.listParcelsLocked()
	return slices.Collect(maps.Keys(t.parcels.byNumber)), err
}

// watch fills a local parcel with the pieces of earlier terms, and returns one that notes what is written to it.
func (t *Term) watch(number uint64, local Parcel) (watched Parcel, _ error) {
	err := t.withParcel(number, func(p *sharedParcel) (err error) {
		if !p.isLocal {
			err = each(p.pieces, func(part piece) error { return t.download(part, local) })
		}
		p.isLocal, watched = err == nil, watchedParcel{local, p}
		return err
	})
	if err != nil {
		return nil, errors.Join(err, local.Close())
	}
	return watched, nil
}

func (t *Term) download(part piece, into io.WriterAt) error {
	if !part.whole {
		return nil
	}
	content, err := t.store.shared.Get(parcelsFolder + "/" + part.name)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(io.NewOffsetWriter(into, part.offset), content)
	return err
}

type watchedParcel struct {
	Parcel
	shared *sharedParcel
}

func (w watchedParcel) WriteAt(data []byte, offset int64) (int, error) {
	n, err := w.Parcel.WriteAt(data, offset)
	p := w.shared
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.unsynced) - 1; last >= 0 && p.unsynced[last][1] == offset {
		p.unsynced[last][1] += int64(n)
	} else {
		p.unsynced = append(p.unsynced, [2]int64{offset, offset + int64(n)})
	}
	return n, err
}

// uploadParcel needs p's lock.
func (t *Term) uploadParcel(number uint64, p *sharedParcel, local io.ReaderAt) error {
	for ; len(p.unsynced) > 0; p.unsynced = p.unsynced[1:] {
		start, size := p.unsynced[0][0], p.unsynced[0][1]-p.unsynced[0][0]
		t.parcels.mu.Lock()
		t.parcels.uploads++
		name := fmt.Sprintf(pieceName, t.number, t.parcels.uploads, number, start)
		t.parcels.mu.Unlock()
		p.pieces = append(p.pieces, piece{name: name}) // a Put that fails may still leave it
		if err := t.store.shared.Put(parcelsFolder+"/"+name, io.NewSectionReader(local, start, size), size); err != nil {
			return err
		}
	}
	return nil
}

func (t *Term) removeParcel(number uint64) error {
	return t.withParcel(number, func(p *sharedParcel) error {
		t.parcels.mu.Lock()
		delete(t.parcels.byNumber, number)
		t.parcels.mu.Unlock()
		return t.removePieces(p.pieces)
	})
}

func (t *Term) removePieces(pieces []piece) error {
	err := each(pieces, func(part piece) error { return t.store.shared.Remove(parcelsFolder + "/" + part.name) })
	if err != nil {
		t.parcels.mu.Lock()
		defer t.parcels.mu.Unlock()
		t.parcels.unremoved = append(t.parcels.unremoved, pieces...)
	}
	return err
}

func (t *Term) retryRemovals() error {
	t.parcels.mu.Lock()
	pieces := t.parcels.unremoved
	t.parcels.unremoved = nil
	t.parcels.mu.Unlock()
	return t.removePieces(pieces)
}

// fetchParcels makes every parcel local, for a backup.
func (s *Store) fetchParcels() error {
	t := s.term.Load()
	if t == nil {
		return nil
	}
	numbers, err := t.parcelNumbers()
	if err != nil {
		return err
	}
	return each(numbers, func(number uint64) error {
		parcel, err := s.OpenParcel(number)
		if err != nil {
			return err
		}
		return parcel.Close()
	})
}

// UploadParcels copies the parcels of a state that is about to found a cluster to the shared files.
func (s *Store) UploadParcels() error {
	numbers, err := s.localParcels()
	if err != nil {
		return err
	}
	return each(numbers, func(number uint64) error {
		file, size, err := s.folder.open(s.parcelPath(number))
		if err != nil {
			return err
		}
		defer file.Close()
		return s.shared.Put(parcelsFolder+"/"+fmt.Sprintf(pieceName, 0, 0, number, 0), file, size)
	})
}
