package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"sluice/bench/gen"
	"sluice/bench/internal/process"
)

type job struct {
	name string
	gen.Job
	// variants, if it is not nil, gives the contenders in place of sluice and the peers.
	variants func(w workplace, sluice string) ([]contender, error)
}

func (j job) format() string {
	if j.name == "csv" {
		return "csv"
	}
	return "parquet"
}

func jobs() []job {
	tenfold, deep, scattered := gen.Standard(), gen.Standard(), gen.Standard()
	fiftyfold := gen.Standard()
	tenfold.Rows, fiftyfold.Rows = 10*tenfold.Rows, 50*fiftyfold.Rows
	deep.Contacts, deep.EarlierBatches, deep.Days = 100_000_000, 100, 89
	scattered.EarlierBatches = 3000
	return []job{
		{"standard", gen.Standard(), nil}, {"10m-rows", tenfold, nil}, {"100m-contacts", deep, nil}, {"3000-batches", scattered, nil}, {"csv", gen.Standard(), nil},
		{"rules", gen.Standard(), ruleContenders}, {"countries", gen.Standard(), countryContenders}, {"readers", gen.Standard(), readerContenders},
		{"metrics", gen.Standard(), metricContenders}, {"reports", gen.Standard(), reportContenders}, {"explain", gen.Standard(), explainContenders},
		{"diff", tenfold, diffContenders}, {"diff-shuffled", tenfold, diffContenders}, {"diff-50m", fiftyfold, diffContenders}, {"extract", tenfold, extractContenders},
	}
}

const settings = `timezone: UTC
defaults:
  phone: {column: phone, country: CN}
  region: {province: province, area_code: area_code, table: regions.csv}
  cooldown: {days: 90}
`

// A workplace is a folder with one job's input, and each contender's state as it is before the batch.
type workplace struct {
	job
	folder   string
	date     time.Time
	peers    peers
	postgres string // a URL, or empty
}

func (w workplace) path(names ...string) string {
	return filepath.Join(append([]string{w.folder}, names...)...)
}

// prepare builds sluice's state with its own commands. The files that they import are the peers' state.
func (w workplace) prepare(sluice string) error {
	if strings.HasPrefix(w.name, "diff") || w.name == "extract" { // which audit nothing
		return nil
	}
	load := func(name string, numbers []uint64, command ...string) error {
		if err := writeFile(w.path(name), func(out io.Writer) error { return gen.WriteList(out, numbers) }); err != nil {
			return err
		}
		_, err := process.Run(w.folder, sluice, append(command, "--state", "state", name)...)
		return err
	}
	err := errors.Join(
		writeFile(w.path("batch.parquet"), w.WriteParquet),
		writeFile(w.path("regions.csv"), w.WriteRegions),
		os.WriteFile(w.path("sluice.yaml"), []byte(settings), 0o666),
	)
	if err == nil && w.format() == "csv" {
		err = writeFile(w.path("batch.csv"), w.WriteCSV)
	}
	if err == nil {
		err = load("dnd.parquet", w.DNDNumbers(), "dnd", "import")
	}
	for batch := 0; batch < w.EarlierBatches && err == nil; batch++ {
		day := w.date.AddDate(0, 0, -w.Age(batch)).Format(time.DateOnly)
		err = load(filepath.Join("contacts", fmt.Sprintf("%s_%d.parquet", day, batch)), w.EarlierNumbers(batch), "history", "import", "--date", day)
	}
	if err == nil { // a state in daily use has compiled its region table
		_, err = process.Run(w.folder, sluice, "run", "batch.parquet", "--state", "state", "--dry-run")
	}
	return err
}

func writeFile(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Sync(), file.Close())
}
