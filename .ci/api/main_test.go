package main

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

const declarations = `
type Status string
const Done Status = "done"
type Counts struct{ Rows int }
type Receipt struct {
	Counts
	ID     string
	Status Status
	Detail detail
}
type detail struct{ Text string }
func (r *Receipt) Late(days int) bool { return false }
func Open() *Receipt { return nil }
`

const aliases = `
import "sluice/stream/internal/batch"
type (
	Status  = batch.Status
	Counts  = batch.Counts
	Receipt = batch.Receipt
)
const Done = batch.Done
func Open() *Receipt { return batch.Open() }
`

func exportOf(t *testing.T, stream, batch string) api {
	dir := t.TempDir()
	err := os.CopyFS(dir, fstest.MapFS{
		"go.mod":                     {Data: []byte("module sluice\ngo 1.26")},
		"stream/a.go":                {Data: []byte("package stream" + stream)},
		"stream/internal/batch/a.go": {Data: []byte("package batch" + batch)},
		"stream/inbox/a.go":          {Data: []byte("package inbox\nimport \"sluice/stream\"\nfunc Answer(stream.Receipt) {}")},
	})
	if err != nil {
		t.Fatal(err)
	}
	return export(dir, "./...")
}

func TestAliasesHideNoChange(t *testing.T) {
	flat, moved := exportOf(t, declarations, ""), exportOf(t, aliases, declarations)
	if broken := incompatible(flat, moved); len(broken) > 0 {
		t.Errorf("a move behind aliases is refused: %q", broken)
	}
	for _, c := range []struct{ from, to, want string }{
		{"ID     string", "", "Receipt.ID: removed"},
		{"ID     string", "ID int", "Receipt.ID: changed"},
		{"Rows int", "Rows int64", "Counts.Rows: changed"},
		{"Text string", "Text []byte", "detail.Text: changed"},
		{"Late(", "late(", "Late: removed"},
		{"days int", "days uint", "Late: changed"},
		{`"done"`, `"finished"`, "Done: value changed"},
	} {
		changed := exportOf(t, aliases, strings.Replace(declarations, c.from, c.to, 1))
		for _, released := range []api{flat, moved} {
			if got := strings.Join(incompatible(released, changed), "\n"); !strings.Contains(got, c.want) {
				t.Errorf("from %q to %q: got %q, want %q", c.from, c.to, got, c.want)
			}
		}
	}
}
