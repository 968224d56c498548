package demo

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/sinks/broker"
	"sluice/stream"
)

// A Check compares a count with what it must be.
type Check struct {
	What string `json:"check"`
	Got  int    `json:"got"`
	Want int    `json:"want"`
}

// Passed reports whether nothing was lost or repeated.
func (c Check) Passed() bool { return c.Got == c.Want }

func (f *failover) check(ctx context.Context) error {
	f.Step(fmt.Sprintf("\n4. Checking through node %s and in the sinks' topics. The same list is sent again, as a new batch", f.through.name))
	var all []Check
	for _, run := range []func(context.Context) ([]Check, error){f.checkOptOuts, f.checkContacts, f.checkTopics} {
		checks, err := run(ctx)
		if err != nil {
			return err
		}
		all = append(all, checks...)
	}
	f.Checked(all)
	return firstFailure(all)
}

func firstFailure(checks []Check) error {
	for _, c := range checks {
		if !c.Passed() {
			return fmt.Errorf("a check has failed (%s: %d, expected %d), which is a fault of sluice: keep the demo's folder, and report it", c.What, c.Got, c.Want)
		}
	}
	return nil
}

func (f *failover) checkOptOuts(ctx context.Context) ([]Check, error) {
	var export bytes.Buffer
	if err := f.through.ExportDND(ctx, "dnd.csv", stream.Writing{}, &export); err != nil {
		return nil, err
	}
	listed, err := countValues(&export, "phone")
	kept := 0
	for _, number := range f.optOuts {
		kept += min(listed[international(number)], 1)
	}
	return []Check{{"opt-outs that are still on the DND list", kept, len(f.optOuts)}}, err
}

func (f *failover) checkContacts(ctx context.Context) ([]Check, error) {
	again, err := f.submit(ctx, "june-2")
	return []Check{{"people whom the same list releases again", again.OK, 0}}, err
}

func (f *failover) checkTopics(ctx context.Context) ([]Check, error) {
	var export bytes.Buffer
	if err := f.through.Export(ctx, firstBatch, "ok.csv", stream.RowsOK, stream.Writing{}, &export); err != nil {
		return nil, err
	}
	released, err := countValues(&export, "audit_phone")
	if err != nil {
		return nil, err
	}
	// The stopped loader may have left an aborted transaction, which a sink's readers must skip.
	reader := []kgo.Opt{kgo.SeedBrokers(f.cluster.broker), kgo.FetchIsolationLevel(kgo.ReadCommitted())}
	records := map[string]int{} // by number, which is a record's key
	for _, d := range f.first.Deliveries {
		if err := broker.ReadWholeLog(ctx, reader, d.Table, func(r *kgo.Record) { records[string(r.Key)]++ }); err != nil {
			return nil, err
		}
	}
	return compareRows(released, records, f.first.OK), nil
}

func compareRows(released, records map[string]int, acknowledged int) []Check {
	arrived, surplus := 0, 0
	for number, times := range records {
		if released[number] > 0 {
			arrived++
			times--
		}
		surplus += times
	}
	return []Check{{"released rows that are in the topics", arrived, acknowledged}, {"rows that are there twice, or should not be there", surplus, 0}}
}

// countValues returns how often each value is in a column of a CSV file.
func countValues(file *bytes.Buffer, column string) (map[string]int, error) {
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 || !slices.Contains(rows[0], column) {
		return nil, fmt.Errorf("the export has no column %s", column)
	}
	at, counts := slices.Index(rows[0], column), map[string]int{}
	for _, row := range rows[1:] {
		counts[row[at]]++
	}
	return counts, nil
}

func international(number uint64) string { return "+" + strconv.FormatUint(number, 10) }
