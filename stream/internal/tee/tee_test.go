package tee

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

func create(t *testing.T) *os.File {
	file, err := os.Create(filepath.Join(t.TempDir(), "copy"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func TestEachFileGetsAllBytesHoweverTheyAreCut(t *testing.T) {
	want, random := make([]byte, 5*ringSize+17), rand.New(rand.NewPCG(1, 2))
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	for direct := range 3 {
		first, second := create(t), create(t)
		w := NewWriter(first, second)
		w.Direct = direct
		for rest := want; len(rest) > 0; {
			size := min(len(rest), 1+random.IntN(1<<random.IntN(24)))
			var err error
			switch random.IntN(4) {
			case 0:
				size, err = 0, w.Flush()
			case 1:
				_, err = w.ReadFrom(bytes.NewReader(rest[:size]))
			default:
				_, err = w.Write(rest[:size])
			}
			if rest = rest[size:]; err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Flush(); err != nil {
			t.Fatal(err)
		}
		w.Close()
		for _, file := range []*os.File{first, second} {
			if got, err := io.ReadAll(io.NewSectionReader(file, 0, 1<<40)); err != nil || !bytes.Equal(got, want) {
				t.Errorf("direct %v: a file has %d bytes of %d, or others: %v", direct, len(got), len(want), err)
			}
		}
	}
}

func TestAFailureOfAnyFileEndsTheWriting(t *testing.T) {
	for broken := range 2 {
		files := []*os.File{create(t), create(t)}
		_ = files[broken].Close()
		w := NewWriter(files[0], files[1])
		w.Direct = 2
		_, writeErr := w.Write(make([]byte, 2*ringSize))
		if flushErr := w.Flush(); !errors.Is(writeErr, os.ErrClosed) || !errors.Is(flushErr, os.ErrClosed) {
			t.Errorf("with file %d closed, got %v and %v", broken, writeErr, flushErr)
		}
		w.Close()
		w.Close()
	}
}
