package main

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"

	"sluice/bench/gen"
)

// partContenders audit the standard job's rows as one file, and as folders of four partitions.
func partContenders(w workspace) ([]contender, error) {
	all := []contender{w.audit("batch.parquet")}
	all[0].name = "one file"
	for _, parts := range []int{40, 250, 1000, 10_000} {
		folder := fmt.Sprint("parts-", parts)
		if err := w.writeParts(folder, min(parts, w.Rows)); err != nil {
			return nil, err
		}
		c := w.audit(folder)
		c.name, c.otherWork = fmt.Sprint(parts, " parts"), true
		all = append(all, c)
	}
	return all, nil
}

func (w workspace) writeParts(folder string, parts int) error {
	next, stop := iter.Pull(w.Batch())
	defer stop()
	for part := range parts {
		rows := func(yield func(gen.Row) bool) {
			for range w.Rows*(part+1)/parts - w.Rows*part/parts {
				if row, _ := next(); !yield(row) {
					return
				}
			}
		}
		path := w.path(fmt.Sprintf("%s/type1=%d/part-%05d.parquet", folder, 4*part/parts, part))
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), writeFile(path, func(out io.Writer) error { return gen.WriteRows(out, rows) }))
		if err != nil {
			return err
		}
	}
	return writeFile(w.path(folder+"/_SUCCESS"), func(io.Writer) error { return nil })
}
