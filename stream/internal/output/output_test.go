package output

import (
	"os"
	"path/filepath"
	"testing"
)

// Only a temporary folder on XFS or Btrfs can clone. Elsewhere, the refusal must leave the output usable.
func TestACloneIsACopyOrIsRefusedEarly(t *testing.T) {
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "out")
	source, err := os.Create(path + "-source")
	check(err)
	defer source.Close()
	out, err := Create(path)
	check(err)
	able, err := Clone(out, source.Fd())
	check(err)
	t.Log("the file system can clone:", able)
	_, err = source.WriteString("rows")
	check(err)
	if cloned, err := Clone(out, source.Fd()); err != nil || cloned && !able {
		t.Fatalf("cloning a file with rows gives %v, %v", cloned, err)
	} else if !cloned {
		_, err = out.Write([]byte("rows"))
		check(err)
	}
	check(out.Publish())
	_, err = source.WriteAt([]byte("gone"), 0)
	check(err)
	if got, err := os.ReadFile(path); err != nil || string(got) != "rows" {
		t.Errorf("the output has %q, %v", got, err)
	}
}
