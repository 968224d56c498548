package input

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"sluice/stream/internal/blob"
	"sluice/stream/internal/table"
)

// A changingStore calls change once its first object has been read.
type changingStore struct {
	blob.Store
	gets   int
	change func() error
}

func (s *changingStore) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	if s.gets++; s.gets == 2 {
		if err := s.change(); err != nil {
			return nil, err
		}
	}
	return s.Store.Get(ctx, name)
}

func TestARemoteFolderThatChangesWhileItIsCopiedIsRefused(t *testing.T) {
	for name, change := range map[string]func(folder string) error{
		"a part that has been read": func(folder string) error {
			return os.WriteFile(filepath.Join(folder, "a.csv"), []byte("longer"), 0o666)
		},
		"the next part": func(folder string) error {
			return os.WriteFile(filepath.Join(folder, "b.csv"), []byte("longer"), 0o666)
		},
		"a new part":  func(folder string) error { return os.WriteFile(filepath.Join(folder, "c.csv"), nil, 0o666) },
		"a lost part": func(folder string) error { return os.Remove(filepath.Join(folder, "b.csv")) },
		"nothing":     func(string) error { return nil },
	} {
		folder := t.TempDir()
		store, storeErr := blob.Open(filepath.Dir(folder))
		scratch, err := NewScratch("")
		for _, part := range []string{"a.csv", "b.csv"} {
			err = errors.Join(err, os.WriteFile(filepath.Join(folder, part), []byte("rows"), 0o666))
		}
		if err := errors.Join(err, storeErr); err != nil {
			t.Fatal(err)
		}
		from := &remote{store: &changingStore{Store: store, change: func() error { return change(folder) }}, name: filepath.Base(folder), scratch: scratch, copies: map[string]io.ReaderAt{}}
		if _, err := openPlace(t.Context(), from, "list", new(2), table.Widest()); errors.Is(err, errChanged) == (name == "nothing") {
			t.Errorf("a change of %s gave %v", name, err)
		}
		from.close()
	}
}
