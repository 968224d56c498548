package state

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"
)

func TestARestoreWhoseLastStepFailsCannotBeOpenedButCanBeRepeated(t *testing.T) {
	t.Parallel()
	original := must(Open(t.TempDir(), Options{}))
	defer original.Close()
	check(t, tryApply(original, optOut(firstNumber)))
	var zipped bytes.Buffer
	check(t, original.Backup(&zipped, time.Now()))
	backup, path := must(OpenBackup(bytes.NewReader(zipped.Bytes()), int64(zipped.Len()))), t.TempDir()

	killed := errors.New("killed")
	if err := backup.RestoreWith(t.Context(), path, func(*Store) error { return killed }); !errors.Is(err, killed) {
		t.Fatalf("the restore returned %v", err)
	}
	if _, err := Open(path, Options{}); err == nil || !strings.Contains(err.Error(), "run sluice restore again") {
		t.Fatalf("opening the folder returned %v", err)
	}

	check(t, backup.RestoreWith(t.Context(), path, func(s *Store) error { return tryApply(s, note("hold")) }))
	restored := must(Open(path, Options{}))
	defer restored.Close()
	if notes := must(restored.Notes("hold")); len(notes) != 1 || restored.DNDEntries() != 1 {
		t.Errorf("it has the notes %s and %d DND entries", notes, restored.DNDEntries())
	}
}
