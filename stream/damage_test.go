package stream_test

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"sluice/stream"
)

// overwriteStored replaces the only batch's stored file, and returns what it held. Nil content removes the file.
func overwriteStored(r *rig, content []byte) (old []byte) {
	path := fmt.Sprintf("/state/batches/%010d.parquet", must(r.store.Batches())[0].File)
	if file, err := r.fs.Open(path); err == nil {
		old = must(io.ReadAll(file))
		check(file.Close())
		check(r.fs.Remove(path))
	}
	if content != nil {
		file := must(r.fs.Create(path))
		must(file.Write(slices.Clone(content)))
		check(file.Close())
	}
	return old
}

// Pages that were copied from the input have no checksum of their own, and neither has the footer.
func TestADamagedStoredFileGivesNoWrongRow(t *testing.T) {
	t.Parallel()
	r := startRig(t)
	must(r.run(r.write("in.parquet", asParquet(randomRows(1, 30, 90))), as("plain", "june")))
	export := func() (string, error) {
		var rows strings.Builder
		err := r.Export(t.Context(), "june", "rows.csv", "", stream.Writing{}, &rows)
		return rows.String(), err
	}
	want, whole := must(export()), overwriteStored(r, nil)
	for at := 0; at < len(whole); at += int(stride(13)) {
		flipped := slices.Clone(whole)
		flipped[at] ^= 1
		for _, content := range [][]byte{flipped, whole[:at]} {
			overwriteStored(r, content)
			if rows, err := export(); err == nil || rows != "" || !strings.Contains(err.Error(), "restore it from a backup") {
				t.Fatalf("with damage at byte %d: %v\n%s", at, err, rows)
			}
		}
	}
	overwriteStored(r, whole)
	if rows := must(export()); rows != want {
		t.Errorf("with the file put back:\n%s", rows)
	}
}

func TestABackupIsRefusedUntilADamagedBatchIsUndone(t *testing.T) {
	t.Parallel()
	for cause, content := range map[string][]byte{"is missing": nil, "has changed": []byte("PAR1")} {
		r := startRig(t)
		must(r.run(r.write("in.csv", asCSV(randomRows(1, 30, 90))), as("plain", "june")))
		overwriteStored(r, content)
		var file bytes.Buffer
		message := fmt.Sprint(r.Backup(&file))
		if file.Len() > 0 || !strings.Contains(message, "batch june") || !strings.Contains(message, cause) || !strings.Contains(message, "batch undo") {
			t.Errorf("%d bytes, and %s", file.Len(), message)
		}
		must(r.Undo("june", "keep"))
		check(r.Backup(&file))
	}
}
