// Package delivery measures sluice's loads into PostgreSQL, beside psql's \copy
// and under pgbench. It needs both on the path.
package delivery

import (
	"os"
	"time"

	"sluice/bench/internal/result"
)

// A Lab is a folder with a batch, and a database whose schema sluice_bench and pgbench tables may be dropped.
type Lab struct {
	URL, Folder, Sluice string
	Rows, Rounds        int
	Found               *result.Job

	finalCount string        // the query by which sluice confirms the rows that psql gets
	halfLoad   time.Duration // on an idle database
	peaks      []float64     // of pgbench, in transactions a second
	steal      stealCounter
}

// A failure is the panic value that ends a benchmark.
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

// Run runs one of this package's benchmarks.
func (l *Lab) Run(measure func(*Lab)) (err error) {
	defer func() {
		switch f := recover().(type) {
		case nil:
		case failure:
			err = f
		default:
			panic(f)
		}
	}()
	check(os.MkdirAll(l.Folder, 0o777))
	l.steal.times = processorTimes
	l.prepare()
	measure(l)
	if l.steal.repeated > 0 {
		l.Found.AddFigure("measurements repeated because of steal time", float64(l.steal.repeated), "")
		l.Found.AddFigure("measurements kept despite steal time", float64(l.steal.kept), "")
	}
	l.sql("DROP SCHEMA sluice_bench CASCADE")
	return nil
}
