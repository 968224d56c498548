package demo

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"sluice/bench/gen"
)

const configuration = `state: state
timezone: Local
http: %s
sinks:
  crm: {url: "sqlite:crm.db", rows_per_second: %d, serial_above: %d}
  panel: {url: "sqlite:panel.db", rows_per_second: 2000}
profiles:
  nps:
    phone: {country: CN}
    region: {province: province, area_code: area_code, table: regions.csv}
    hold_above: 0.6
    deliver: {sink: crm, table: calls}
  broadband:
    phone: {country: CN}
    region: {province: province, area_code: area_code, table: regions.csv}
    sample: {by: [province], fraction: 0.4}
    report: {by: [province, channel], metrics: [{name: mean_bill, mean: amount}]}
    deliver: {sink: panel, table: interviews}
  monthly:
    phone: {country: CN}
    person: customer_id
    sample: {by: [province], quotas: {广东: 200, 上海: 200, 北京: 200, 四川: 200}, per: month}
    # Lists are due as the month begins, so that one is late on any day.
    expect: {senders: [gd, sh, bj, sc], every: month, by: "1 00:00"}
    report: {by: [province], metrics: [{name: customers, distinct: customer_id}]}
    deliver: {sink: panel, table: monthly}
  own:
    phone: {country: CN}
`

// A list is one of the batches.
type list struct {
	batch, file string
	job         gen.Job
}

// job returns a list's generator. New people are numbered after the earlier contacts, so shift selects other people.
func job(rows, shift int) gen.Job {
	return gen.Job{Seed: 1, Rows: rows, DND: 50_000, Prefixes: 20_000, Contacts: 1_000_000 + shift, EarlierBatches: 1, Days: 10}
}

// lists returns the demo's lists. The first two are large, and share a third of their people.
func lists(rows int) []list {
	all := []list{{"june-a", "june-a.parquet", job(rows, 0)}, {"june-b", "june-b.parquet", job(rows, 2*rows/3)}}
	for i, name := range []string{"urgent-1", "urgent-2", "urgent-3"} {
		all = append(all, list{name, name + ".parquet", job(rows/20, (2+i)*rows)})
	}
	return all
}

// writeData makes the lists, the opt-outs, the region table and the configuration.
func (o Options) writeData() error {
	folder, rows, http := o.Folder, o.Rows, "{listen: none}"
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
	if o.Listen != "" {
		http = fmt.Sprintf("{listen: %q, token: %s, read_token: %s}", o.Listen, rand.Text(), rand.Text())
		for _, r := range regions() {
			write(r.batch+".parquet", func(out io.Writer) error { return gen.WriteRows(out, r.rows(rows)) })
		}
		write(spareList, job(rows/50, 20*rows).WriteCSV)
	}
	for _, p := range provinces() {
		write(p.batch()+".csv", p.writeList)
	}
	write("regions.csv", all[0].job.WriteRegions)
	write("opt-outs.parquet", func(out io.Writer) error { return gen.WriteList(out, all[0].job.DNDNumbers()) })
	write("sluice.yaml", func(out io.Writer) error {
		_, err := fmt.Fprintf(out, configuration, http, max(rows*8/100, 1000), rows/2)
		return err
	})
	return files.Wait()
}
