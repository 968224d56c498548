package demo

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"sluice/bench/gen"
)

const configuration = `state: state
http: {listen: none}
sinks:
  crm: {url: "sqlite:crm.db", rows_per_second: %d, serial_above: %d}
profiles:
  nps:
    phone: {country: CN}
    region: {province: province, area_code: area_code, table: regions.csv}
    deliver: {sink: crm, table: calls}
  own:
    phone: {country: CN}
`

// A list is one of the batches.
type list struct {
	batch, file string
	job         gen.Job
}

// lists starts with the two large ones, which share a third of their people.
func lists(rows int) []list {
	// The generator's strangers come after its earlier contacts, so more of those shift them.
	job := func(rows, shift int) gen.Job {
		return gen.Job{Seed: 1, Rows: rows, DND: 50_000, Prefixes: 20_000, Contacts: 1_000_000 + shift, EarlierBatches: 1, Days: 10}
	}
	all := []list{{"june-a", "june-a.parquet", job(rows, 0)}, {"june-b", "june-b.parquet", job(rows, 2*rows/3)}}
	for i, name := range []string{"urgent-1", "urgent-2", "urgent-3"} {
		all = append(all, list{name, name + ".parquet", job(rows/20, (2+i)*rows)})
	}
	return all
}

// writeData makes the lists, the opt-outs, the region table and the configuration.
func writeData(folder string, rows int) error {
	var files errgroup.Group
	write := func(name string, content func(io.Writer) error) {
		files.Go(func() error {
			file, err := os.Create(filepath.Join(folder, name))
			if err != nil {
				return err
			}
			return errors.Join(content(file), file.Close())
		})
	}
	all := lists(rows)
	for _, l := range all {
		write(l.file, l.job.WriteParquet)
	}
	write("regions.csv", all[0].job.WriteRegions)
	write("opt-outs.parquet", func(out io.Writer) error { return gen.WriteList(out, all[0].job.DNDNumbers()) })
	write("sluice.yaml", func(out io.Writer) error {
		_, err := fmt.Fprintf(out, configuration, max(rows*8/100, 1000), rows/2)
		return err
	})
	return files.Wait()
}
