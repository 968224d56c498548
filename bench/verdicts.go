package main

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/parquet-go/parquet-go"
)

type verdict struct {
	ID    string `parquet:"id,optional"`
	Phone string `parquet:"audit_phone,optional"`
	Tags  string `parquet:"audit_tags,optional"`
	OK    bool   `parquet:"audit_ok,optional"`
}

// verdictsIn yields the verdicts of a file, or of a folder of Spark's part files, and then any error. It holds
// few rows at once, because the harness's peak memory would count towards that of each later child process.
func verdictsIn(path string) iter.Seq2[verdict, error] {
	return func(yield func(verdict, error) bool) {
		parts, _ := filepath.Glob(filepath.Join(path, "part-*")) // the pattern is valid
		if parts == nil {
			parts = []string{path}
		}
		rows := make([]verdict, 4096)
		for _, part := range parts {
			file, err := os.Open(part)
			if err != nil {
				yield(verdict{}, err)
				return
			}
			defer file.Close()
			for reader := parquet.NewGenericReader[verdict](file); err == nil; {
				var count int
				count, err = reader.Read(rows)
				for _, row := range rows[:count] {
					if !yield(row, nil) {
						return
					}
				}
			}
			if !errors.Is(err, io.EOF) {
				yield(verdict{}, err)
				return
			}
		}
	}
}

// checkVerdicts compares the contenders' outputs row by row. Times are comparable only for the same result.
func checkVerdicts(w workspace, contenders []contender) error {
	var names []string
	for _, c := range contenders {
		names = append(names, c.name)
		if err := compareVerdicts(w.Rows, verdictsIn(w.path(names[0]+".parquet")), verdictsIn(w.path(c.name+".parquet"))); err != nil {
			return fmt.Errorf("%s and %s differ: %w", names[0], c.name, err)
		}
	}
	w.checked("%s agree on all %d rows", strings.Join(names, ", "), w.Rows)
	return nil
}

func compareVerdicts(rows int, want, got iter.Seq2[verdict, error]) error {
	next, stop := iter.Pull2(want)
	defer stop()
	seen := 0
	for row, err := range got {
		wanted, wantedErr, _ := next()
		seen++
		if err != nil || wantedErr != nil {
			return errors.Join(err, wantedErr)
		} else if row != wanted {
			return fmt.Errorf("row %d is %+v, and then %+v", seen, wanted, row)
		}
	}
	if seen != rows {
		return fmt.Errorf("there are %d rows of %d", seen, rows)
	}
	return nil
}
