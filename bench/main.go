// Command bench runs sluice beside DuckDB and Polars on generated data, checks
// that all give the same verdicts, and prints their times and memory. Run it
// from the root of the repository.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"sluice/bench/internal/process"
)

type options struct {
	jobs, python, keep, kafka, postgres string
	rounds, shrink                      int
}

func main() {
	var o options
	flag.StringVar(&o.jobs, "jobs", "standard", "any of "+strings.Join(jobNames(), ","))
	flag.StringVar(&o.python, "python", "python3", "a Python that has polars, duckdb or both")
	flag.StringVar(&o.keep, "keep", "", "a new folder to leave the data in (default: a temporary one)")
	flag.StringVar(&o.kafka, "kafka", "", "measure the service instead, through the broker at this HOST:PORT, on which it creates topics")
	flag.StringVar(&o.postgres, "postgres", "", "the URL of a database in which the job extract may create a table")
	flag.IntVar(&o.rounds, "rounds", 5, "timed runs of each contender")
	flag.IntVar(&o.shrink, "shrink", 1, "divide the sizes by this, to check the verdicts quickly")
	flag.Parse()
	if err := run(o); err != nil {
		note("%v", err)
		os.Exit(1)
	}
}

func note(format string, args ...any) { fmt.Fprintf(os.Stderr, "bench: "+format+"\n", args...) }

func jobNames() (names []string) {
	for _, j := range jobs() {
		names = append(names, j.name)
	}
	return names
}

func (o options) chosenJobs() (chosen []job, err error) {
	if o.rounds < 1 || o.shrink < 1 || o.shrink > 1000 {
		return nil, fmt.Errorf("-rounds is %d and -shrink %d: both must be at least 1, and -shrink at most 1000", o.rounds, o.shrink)
	}
	for name := range strings.SplitSeq(o.jobs, ",") {
		at := slices.Index(jobNames(), name)
		if at < 0 {
			return nil, fmt.Errorf("there is no job %q: choose from %s", name, strings.Join(jobNames(), ", "))
		}
		j := jobs()[at]
		j.Rows, j.DND, j.Contacts, j.Prefixes = j.Rows/o.shrink, j.DND/o.shrink, j.Contacts/o.shrink, j.Prefixes/o.shrink
		chosen = append(chosen, j)
	}
	return chosen, nil
}

func run(o options) error {
	chosen, err := o.chosenJobs()
	if err != nil {
		return err
	}
	folder := o.keep
	if folder == "" {
		folder, err = os.MkdirTemp("", "sluice-bench")
		defer os.RemoveAll(folder)
	} else {
		err = os.Mkdir(folder, 0o777)
	}
	folder, folderErr := filepath.Abs(folder)
	scripts, scriptsErr := filepath.Abs(filepath.Join("bench", "peers"))
	if err := cmp.Or(err, folderErr, scriptsErr, os.Setenv("CGO_ENABLED", "0")); err != nil {
		return err
	}
	sluice := filepath.Join(folder, "sluice.exe")
	if _, err := process.Run(".", "go", "build", "-o", sluice, "./cmd/sluice"); err != nil {
		return err
	}
	if o.kafka != "" {
		w := workplace{chosen[0], filepath.Join(folder, chosen[0].name), time.Now().UTC(), peers{o.python, scripts}, o.postgres}
		if err := w.prepare(sluice); err != nil {
			return err
		}
		return lab{w, sluice, o.kafka}.measure(o.rounds)
	}
	withPeers := append([]contender{sluiceContender(sluice)}, peers{o.python, scripts}.installed()...)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	_, _ = fmt.Fprintln(table, "job\tcontender\tmedian s\tquickest\tslowest\tpeak MB\ttimes the first\t")
	for _, j := range chosen {
		note("preparing %s", j.name)
		w := workplace{j, filepath.Join(folder, j.name), time.Now().UTC(), peers{o.python, scripts}, o.postgres}
		if err := w.prepare(sluice); err != nil {
			return err
		}
		contenders := withPeers
		if j.variants != nil {
			if contenders, err = j.variants(w, sluice); err != nil {
				return err
			}
		}
		samples, err := measure(w, contenders, o.rounds)
		if err != nil {
			return err
		}
		for i, c := range contenders {
			s := samples[i]
			peak := slices.MaxFunc(s, func(a, b process.Sample) int { return cmp.Compare(a.PeakBytes, b.PeakBytes) }).PeakBytes
			_, _ = fmt.Fprintf(table, "%s\t%s\t%.3f\t%.3f\t%.3f\t%d\t%.2f\t\n",
				j.name, c.name, median(s), s[0].Took.Seconds(), s[len(s)-1].Took.Seconds(), peak/1e6, median(s)/median(samples[0]))
		}
	}
	return table.Flush() // it has kept the first error
}

// measure returns each contender's samples, quickest first. They take turns, so
// that noise falls on all alike. A first round, not counted, gives the verdicts.
func measure(w workplace, contenders []contender, rounds int) ([][]process.Sample, error) {
	samples := make([][]process.Sample, len(contenders))
	for round := range rounds + 1 {
		for i, c := range contenders {
			s, err := c.run(w)
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], s)
		}
		if judges := slices.DeleteFunc(slices.Clone(contenders), func(c contender) bool { return c.otherWork }); round == 0 && len(judges) > 1 {
			if err := checkVerdicts(w, judges); err != nil {
				return nil, err
			}
			note("%d contenders agree on all %d rows", len(judges), w.Rows)
		}
	}
	for i := range samples {
		samples[i] = samples[i][1:]
		slices.SortFunc(samples[i], func(a, b process.Sample) int { return cmp.Compare(a.Took, b.Took) })
	}
	return samples, nil
}

func median(sorted []process.Sample) float64 {
	return (sorted[(len(sorted)-1)/2].Took + sorted[len(sorted)/2].Took).Seconds() / 2
}
