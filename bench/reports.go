package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"

	"sluice/bench/internal/process"
	"sluice/stream"
)

// This file has the jobs that ask about batches which have been audited.

// metrics returns six metrics for each channel.
func metrics() (all []string) {
	for _, channel := range []string{"cati", "ivr", "web"} {
		for i, kind := range []string{"count: rows", "count: name", "sum: amount", "mean: amount", "ratio: [ok, rows]", "ratio: [amount, ok]"} {
			all = append(all, fmt.Sprintf("{name: %s%d, %s, when: {column: channel, in: [%[1]s]}}", channel, i, kind))
		}
	}
	return all
}

func reportOf(by string, metrics ...string) string {
	return fmt.Sprintf("  report: {by: [%s], metrics: [%s]}\n", by, strings.Join(metrics, ", "))
}

// metricContenders each give the 18 metrics by province. A scan checks no region and meets an empty state, so it costs little but the reading.
func metricContenders(w workspace) ([]contender, error) {
	scan := func(name string, metrics ...string) (contender, error) {
		lean := "defaults:\n  phone: {country: CN}\n" + reportOf("province", metrics...)
		return w.command(name, w.sluice, "run", "batch.parquet", "--dry-run", "--json", "--state", "empty", "--config", name+".yaml"), os.WriteFile(w.path(name+".yaml"), []byte(lean), 0o666)
	}
	shared, err := scan("one shared pass", metrics()...)
	var scans []contender
	for i, metric := range metrics() {
		single, writeErr := scan(fmt.Sprint("metric", i), metric)
		scans, err = append(scans, single), errors.Join(err, writeErr)
	}
	_, runErr := w.run("run", "batch.parquet", "--state", "audited", "--config", shared.name+".yaml")
	stored := w.command("stored roll-up", w.sluice, "report", "--by", "province", "--json", "--state", "audited")
	if err := errors.Join(err, runErr); err != nil {
		return nil, err
	}
	return []contender{stored, shared, inTurn("one scan each", scans)}, checkMetrics(w, []contender{stored}, []contender{shared}, scans)
}

func inTurn(name string, parts []contender) contender {
	return contender{name: name, otherWork: true, run: func() (sum process.Sample, _ error) {
		for _, part := range parts {
			s, err := part.run()
			if err != nil {
				return sum, err
			}
			sum.Took, sum.PeakBytes = sum.Took+s.Took, max(sum.PeakBytes, s.PeakBytes)
		}
		return sum, nil
	}}
}

// checkMetrics checks that each way gives the same figures. The commands print reports or receipts.
func checkMetrics(w workspace, ways ...[]contender) error {
	var first map[string]float64
	for _, way := range ways {
		figures := map[string]float64{}
		for _, c := range way {
			var answer struct {
				Groups []stream.Group
				Report stream.Report
			}
			s, err := c.run()
			if err := errors.Join(err, json.Unmarshal(s.Output, &answer)); err != nil {
				return err
			}
			for _, g := range append(answer.Groups, answer.Report.Groups...) {
				for name, value := range g.Metrics {
					if value != nil {
						figures[g.Values["province"]+" "+name] = *value
					}
				}
			}
		}
		if first == nil {
			first = figures
		}
		if len(figures) < len(metrics()) || !maps.Equal(figures, first) {
			return fmt.Errorf("%s has other figures than %s", way[0].name, ways[0][0].name)
		}
	}
	w.checked("%d ways agree on %d figures", len(ways), len(first))
	return nil
}

// reportContenders sum up 1,000 batches, each with the 18 metrics by province and area code.
func reportContenders(w workspace) ([]contender, error) {
	run := []string{"run", "--state", "reported", "--config", "metrics.yaml"}
	err := os.WriteFile(w.path("metrics.yaml"), []byte(settings+reportOf("province, area_code", metrics()...)), 0o666)
	small := w.Job
	small.Rows = max(small.Rows/200, 1)
	for batch := range 1000 {
		rows := small
		rows.Seed = uint64(batch + 1)
		run = append(run, fmt.Sprintf("lists/%d.parquet", batch))
		err = errors.Join(err, writeFile(w.path(run[len(run)-1]), rows.WriteParquet))
	}
	if err == nil {
		_, err = w.run(run...)
	}
	var all []contender
	for _, by := range []string{"profile", "province", "province,area_code", "batch,province"} {
		all = append(all, w.command("by "+by, w.sluice, "report", "--state", "reported", "--by", by, "--out", "report.csv"))
	}
	return all, err
}

// explainContenders look for a number that each of 100 batches has, and that the first has released.
func explainContenders(w workspace) ([]contender, error) {
	if err := w.prepare(); err != nil {
		return nil, err
	}
	for batch := range 100 {
		if _, err := w.run("run", "batch.parquet", "--state", "state", "--batch", fmt.Sprint("b", batch)); err != nil {
			return nil, err
		}
	}
	tries := 0
	for row := range w.Batch() {
		explain := []string{"explain", row.Phone, "--state", "state", "--json"}
		var found stream.Explanation
		s, err := w.run(explain...)
		if err == nil && json.Unmarshal(s.Output, &found) == nil && len(found.Rows) >= 100 && found.Rows[0].OK {
			return []contender{w.command("the batch that released it", w.sluice, append(explain, "--quick")...), w.command("all batches", w.sluice, explain...)}, nil
		}
		tries++
		if tries == 10 { // most rows are ok
			break
		}
	}
	return nil, errors.New("explain has found no number in all batches")
}
