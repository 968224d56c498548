package main

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"time"

	_ "modernc.org/sqlite"
)

// measureKills compares a load that was killed many times with an uninterrupted run.
func measureKills(w workspace) error {
	alone, err := w.audit("batch.parquet").run()
	if err != nil {
		return err
	}
	if err := errors.Join(w.resetState(), os.RemoveAll(w.path("killed.db"))); err != nil {
		return err
	}
	kills := 0
	// The first kills fall all over the audit and its commit, and the later ones over the load.
	for life := alone.Took / 10; ; life, kills = life*11/10, kills+1 {
		if finished, err := w.runFor(life, "run", "batch.parquet", "--state", "used-state", "--date", w.day(), "--sink", "sqlite:killed.db", "--table", "calls", "--rows", "all"); err != nil {
			return err
		} else if finished {
			break
		}
	}
	if err := compareVerdicts(w.Rows, verdictsIn(w.path("sluice.parquet")), loadedVerdicts(w.path("killed.db"))); err != nil {
		return fmt.Errorf("a run and the table of a killed one differ: %w", err)
	}
	w.checked("after %d kills, SQLite has each of the %d rows once, with the verdict of a run that was left alone", kills, w.Rows)
	return checkNobodyAgain(w)
}

// runFor kills sluice unless it finishes in time.
func (w workspace) runFor(life time.Duration, args ...string) (finished bool, _ error) {
	ctx, cancel := context.WithTimeout(context.Background(), life)
	defer cancel()
	command := exec.CommandContext(ctx, w.sluice, args...)
	command.Dir = w.folder
	said, err := command.CombinedOutput()
	if err != nil && ctx.Err() == nil {
		return false, fmt.Errorf("%w: %s", err, said)
	}
	return err == nil, nil
}

func loadedVerdicts(path string) iter.Seq2[verdict, error] {
	return func(yield func(verdict, error) bool) {
		db, err := sql.Open("sqlite", path)
		var rows *sql.Rows
		if err == nil {
			defer db.Close()
			rows, err = db.Query("SELECT id, coalesce(audit_phone, ''), coalesce(audit_tags, ''), audit_ok FROM calls ORDER BY audit_row")
		}
		if err != nil {
			yield(verdict{}, err)
			return
		}
		defer rows.Close()
		for rows.Next() {
			var v verdict
			if err := rows.Scan(&v.ID, &v.Phone, &v.Tags, &v.OK); !yield(v, err) {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(verdict{}, err)
		}
	}
}

func checkNobodyAgain(w workspace) error {
	s, err := w.run("run", "batch.parquet", "--state", "used-state", "--date", w.day(), "--batch", "again", "--json")
	var receipt struct{ Rows, OK int }
	if err := errors.Join(err, json.Unmarshal(s.Output, &receipt)); err != nil {
		return err
	} else if receipt.OK != 0 || receipt.Rows != w.Rows {
		return fmt.Errorf("the same list would be called again: %s", bytes.TrimSpace(s.Output))
	}
	w.checked("the same list, sent again under another id, releases nobody")
	return nil
}
