package sinks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/sinks/internal/folder"
)

// reachFolder has each change on disk count as a message. One that is lost finds the disk full.
func (s *site) reachFolder() {
	s.direct = must(ParseAddress("file:" + filepath.Join(s.TempDir(), "out")))
	s.address, s.restart = s.direct, s.network.cutAll
	s.address.dialect = folder.Dialect{Fault: func(context.Context) error {
		if arrives, _ := s.network.carries(&link{}); !arrives {
			return syscall.ENOSPC
		}
		return nil
	}}
}

// encodeJSON goes through the rows twice, as one that splits them may.
func encodeJSON(own []column) Encoder {
	var names []string
	for _, c := range own {
		names = append(names, c.name)
	}
	names = append(names, "audit_ok", "audit_batch", "audit_load", "audit_row")
	return func(_ context.Context, rows Rows, create func(string) (io.WriteCloser, error)) error {
		for half, name := range []string{"even/part.jsonl", "odd/part.jsonl"} {
			file, err := create(name)
			if err != nil {
				return err
			}
			err = rows(func(columns []arrow.Array, keep []bool) (err error) {
				for row := 0; row < len(keep) && err == nil; row++ {
					object := map[string]any{}
					for i, column := range columns {
						object[names[i]] = column.GetOneForMarshal(row)
					}
					if keep[row] && int(object["audit_row"].(int64))%2 == half {
						err = json.NewEncoder(file).Encode(object)
					}
				}
				return err
			})
			if err := cmp.Or(err, file.Close()); err != nil {
				return err
			}
		}
		return nil
	}
}

// readFolder returns the rows of a reader who waits for _SUCCESS, and heeds the lists of withdrawn rows.
func (s *site) readFolder(string) (rows []json.RawMessage, ledger map[string]json.RawMessage) {
	rows, ledger = []json.RawMessage{}, map[string]json.RawMessage{}
	find := func(pattern ...string) []string {
		return must(filepath.Glob(filepath.Join(append([]string{s.direct.File(), s.table.Name}, pattern...)...)))
	}
	for _, marker := range find("*", "_SUCCESS") {
		name, withdrawn := filepath.Base(filepath.Dir(marker)), map[string]string{}
		for _, list := range find(folder.Withdrawn, name+"."+string(must(os.ReadFile(find(name, "_LOAD")[0])))+".csv") {
			for line := range strings.Lines(string(must(os.ReadFile(list)))) {
				row, phone, _ := strings.Cut(strings.TrimSpace(line), ",")
				withdrawn[`"audit_row":`+row+","] = phone
			}
		}
		for _, part := range find(name, "*", "part.jsonl") {
			for line := range strings.Lines(string(must(os.ReadFile(part)))) {
				_, rest, _ := strings.Cut(line, `"audit_row":`)
				phone, gone := withdrawn[`"audit_row":`+rest[:strings.IndexAny(rest, ",}")]+","]
				if gone {
					line = strings.Replace(line, `"audit_ok":true`, `"audit_ok":false`, 1)
				}
				if !gone || phone != "" {
					rows = append(rows, json.RawMessage(line))
				}
			}
		}
	}
	for _, entry := range find(folder.Own, "*.json") {
		ledger[strings.TrimSuffix(filepath.Base(entry), ".json")] = must(os.ReadFile(entry))
	}
	return rows, ledger
}

func TestAFolderThatItsReaderHasTakenNeverComesAgain(t *testing.T) {
	t.Parallel()
	on(t, []string{onFolder}, func(s *site) {
		s.atEachMessage(1, func(lose func(bool, func())) {
			s.newTable()
			l, taken := s.newLoad(ids(9)), 0
			take := func() {
				if os.Rename(filepath.Join(s.direct.File(), s.table.Name, "b"), filepath.Join(s.TempDir(), "b")) == nil {
					taken++
				}
			}
			lose(false, take)
			s.load(l)
			take()
			s.load(l)
			if take(); taken != 1 {
				s.Fatalf("the reader got it %d times", taken)
			}
		})
	})
}

// stopsOnTake has one amendment, and stops the job as it is taken.
type stopsOnTake struct{ stop func() }

func (stopsOnTake) Fresh() bool { return false }

func (a stopsOnTake) Take(context.Context) ([]Amendment, func() error, error) {
	a.stop()
	return []Amendment{{Row: 1, Tags: "dnd", Phone: "+8613800138000"}}, func() error { return nil }, nil
}

func TestAStoppedJobWritesNothingToAPausedFolder(t *testing.T) {
	on(t, []string{onFolder}, func(s *site) {
		l, sink := s.newLoad(ids(9)), s.sink()
		s.load(l)
		ctx, cancel := context.WithCancel(s.Context())
		defer cancel()
		l.Amendments = stopsOnTake{func() {
			sink.Control(Controls{Paused: true})
			cancel()
		}}
		if err := sink.Amend(ctx, l).Wait(); !errors.Is(err, context.Canceled) {
			s.Fatalf("the job ended with %v", err)
		}
		if lists := must(filepath.Glob(filepath.Join(s.direct.File(), s.table.Name, folder.Withdrawn, "*"))); len(lists) > 0 {
			s.Errorf("the paused sink got %q", lists)
		}
	})
}
