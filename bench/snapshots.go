package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"slices"

	"sluice/bench/gen"
	"sluice/bench/internal/delivery"
	"sluice/bench/internal/process"
)

// This file has the jobs on whole tables, which need no state.

// nextSnapshot deletes one row in a hundred, inserts one and updates two. It also shuffles each span of rows.
func nextSnapshot(rows iter.Seq[gen.Row], span int) iter.Seq[gen.Row] {
	return func(yield func(gen.Row) bool) {
		random := rand.New(rand.NewPCG(2, 2))
		var pending []gen.Row
		flush := func() bool {
			random.Shuffle(len(pending), func(i, j int) { pending[i], pending[j] = pending[j], pending[i] })
			defer func() { pending = pending[:0] }()
			return !slices.ContainsFunc(pending, func(row gen.Row) bool { return !yield(row) })
		}
		for row := range rows {
			switch random.IntN(100) {
			case 0:
				row.ID = "new" + row.ID[3:]
			case 1:
				row.Amount++
			case 2:
				row.Name += "子"
			}
			pending = append(pending, row)
			if len(pending) == span && !flush() {
				return
			}
		}
		flush()
	}
}

func diffContenders(w workspace) ([]contender, error) {
	span := 100_000
	if w.name == "diff-shuffled" {
		span = w.Rows
	}
	err := errors.Join(writeFile(w.path("old.parquet"), w.WriteParquet),
		writeFile(w.path("new.parquet"), func(out io.Writer) error { return gen.WriteRows(out, nextSnapshot(w.Batch(), span)) }))
	own := w.command("sluice", w.sluice, "diff", "old.parquet", "new.parquet", "--key", "id", "--out", "sluice.parquet")
	if len(w.installed("duckdb")) == 0 {
		return []contender{own}, err
	}
	peer := contender{name: "duckdb", otherWork: true, run: func() (process.Sample, error) { return w.script("diff_with_duckdb.py") }}
	for _, c := range []contender{own, peer} {
		_, runErr := c.run()
		err = errors.Join(err, runErr)
	}
	return []contender{own, peer}, errors.Join(err, checkSame(w, "sluice.parquet", "duckdb.parquet"))
}

// checkSame checks that two files have the same rows, and are not empty.
func checkSame(w workspace, first, second string) error {
	s, err := w.run("diff", first, second, "--key", "id", "--change-column", "difference", "--out", "difference.parquet", "--json")
	var found struct{ Rows, Unchanged int }
	if err := errors.Join(err, json.Unmarshal(s.Output, &found)); err != nil {
		return err
	} else if found.Rows > 0 || found.Unchanged == 0 {
		return fmt.Errorf("%s and %s differ: %s", first, second, s.Output)
	}
	w.checked("%s and %s agree on all %d rows", first, second, found.Unchanged)
	return nil
}

// extractContenders fill a table without an index, which stays until the next run.
func extractContenders(w workspace) ([]contender, error) {
	const table = "sluice_bench.customers"
	err := writeFile(w.path("rows.csv"), w.WriteCSV)
	if err == nil {
		_, err = process.Run(w.folder, "psql", delivery.PsqlArgs(w.postgres, "DROP SCHEMA IF EXISTS sluice_bench CASCADE", "CREATE SCHEMA sluice_bench",
			"CREATE TABLE "+table+" (id text, phone text, province text, area_code text, channel text, name text, served timestamp, amount double precision)",
			`\copy `+table+" FROM 'rows.csv' CSV HEADER", "VACUUM ANALYZE "+table, "CHECKPOINT")...)
	}
	all := []contender{
		w.command("sluice", w.sluice, "extract", w.postgres, "--table", table, "--out", "ranges.parquet"),
		w.command("one SELECT", w.sluice, "extract", w.postgres, "--query", "SELECT * FROM "+table, "--out", "select.parquet"),
		w.command(`psql \copy`, "psql", delivery.PsqlArgs(w.postgres, `\copy `+table+" TO 'copy.txt'")...),
	}
	for i := 0; err == nil && i < 2; i++ {
		_, err = all[i].run()
	}
	if err != nil {
		return nil, err
	}
	return all, checkSame(w, "ranges.parquet", "select.parquet")
}
