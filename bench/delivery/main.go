// Command delivery measures sluice's loads into a PostgreSQL database, beside
// psql's \copy and under pgbench. It needs both on the path, and a database of
// its own, as it drops the schema sluice_bench and pgbench's tables. Run it from
// the root of the repository.
package main

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

var figures = map[string]func(*lab){"rate": measureRate, "copy": measureCopy, "memory": measureMemory, "health": measureHealth}

func main() {
	l := &lab{}
	chosen := flag.String("figures", "rate,copy,memory,health", "any of "+strings.Join(slices.Sorted(maps.Keys(figures)), ","))
	flag.StringVar(&l.url, "postgres", "", "the database's URL")
	flag.IntVar(&l.rows, "rows", 1_000_000, "of a large batch")
	flag.IntVar(&l.rounds, "rounds", 3, "runs of each contender")
	flag.Parse()
	if err := l.run(strings.Split(*chosen, ",")); err != nil {
		fmt.Fprintln(os.Stderr, "delivery:", err)
		os.Exit(1)
	}
}

// A failure ends the benchmark, from however deep in its steps.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func (l *lab) run(names []string) (err error) {
	if l.url == "" || l.rows < 1000 || l.rounds < 1 || slices.ContainsFunc(names, func(name string) bool { return figures[name] == nil }) {
		return errors.New("it needs -postgres URL, at least 1000 rows, a round, and figures that -help lists")
	}
	defer func() {
		switch f := recover().(type) {
		case nil:
		case failure:
			err = f
		default:
			panic(f)
		}
	}()
	l.folder = must(os.MkdirTemp("", "sluice-bench"))
	defer os.RemoveAll(l.folder)
	l.prepare()
	for _, name := range names {
		figures[name](l)
	}
	l.sql("DROP SCHEMA sluice_bench CASCADE")
	return nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
