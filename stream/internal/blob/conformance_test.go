package blob

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
)

func TestAFolderKeepsObjects(t *testing.T) {
	s, err := Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	ctx := t.Context()
	if err := s.Put(ctx, "a/b/c", strings.NewReader("abc"), 3); err != nil {
		t.Fatal(err)
	}
	object, err := s.Get(ctx, "a/b/c")
	if err != nil {
		t.Fatal(err)
	}
	defer object.Close()
	if got, err := io.ReadAll(object); err != nil || !bytes.Equal(got, []byte("abc")) {
		t.Errorf("got %q, %v", got, err)
	}
	if names, err := s.List(ctx, ""); err != nil || !slices.Equal(names, []string{"a/b/c"}) {
		t.Errorf("listed %q, %v", names, err)
	}
	if err := errors.Join(s.Remove(ctx, "a/b/c"), s.Remove(ctx, "a/b/c")); err != nil {
		t.Error(err)
	}
	if _, err := s.Get(ctx, "a/b/c"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a removed object gives %v", err)
	}
}
