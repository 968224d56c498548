package main

import (
	"errors"
	"fmt"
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

// readVerdicts reads a file, or the parts in a folder of Spark's.
func readVerdicts(path string) (rows []verdict, _ error) {
	parts, err := filepath.Glob(filepath.Join(path, "part-*"))
	if parts == nil {
		parts = []string{path}
	}
	for _, part := range parts {
		more, readErr := parquet.ReadFile[verdict](part)
		rows, err = append(rows, more...), errors.Join(err, readErr)
	}
	return rows, err
}

// checkVerdicts compares the contenders' outputs row by row. A time means nothing for other work.
func checkVerdicts(w workplace, contenders []contender) error {
	var first []verdict
	var names []string
	for i, c := range contenders {
		rows, err := readVerdicts(w.path(c.name + ".parquet"))
		if err != nil {
			return err
		}
		if names = append(names, c.name); i == 0 {
			first = rows
		}
		if len(rows) != w.Rows {
			return fmt.Errorf("%s wrote %d rows of %d", c.name, len(rows), w.Rows)
		}
		if err := compareVerdicts(first, rows); err != nil {
			return fmt.Errorf("%s and %s differ: %w", names[0], c.name, err)
		}
	}
	w.checked("%s agree on all %d rows", strings.Join(names, ", "), w.Rows)
	return nil
}

func compareVerdicts(want, got []verdict) error {
	for i := range min(len(want), len(got)) {
		if got[i] != want[i] {
			return fmt.Errorf("row %d is %+v, and then %+v", i+1, want[i], got[i])
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("there are %d rows, and then %d", len(want), len(got))
	}
	return nil
}
