package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

func (a *app) applyCommand() *cobra.Command {
	var options stream.ApplyOptions
	command := &cobra.Command{
		Use:   "apply DIFF",
		Short: "Apply the inserts, updates and deletes of a diff to a table",
		Long: `Apply the output of sluice diff to a table of your own, at the pace of its sink. The table
needs a primary key or a unique index on --key. If the command is stopped, run it again:
it goes on from where it was, and applies no row twice.`,
		Example: `  sluice diff may.parquet june.parquet --key id --out changes.parquet
  sluice apply changes.parquet --sink crm --table customers --key id`,
		Run: a.action(func(ctx context.Context, args []string) error { return a.apply(ctx, args[0], options) }),
	}
	flags := command.Flags()
	flags.StringVar(&options.Sink, "sink", "", "the database: a configured sink's `NAME`, or a URL")
	flags.StringVar(&options.Table, "table", "", "the `TABLE` to change")
	flags.StringSliceVar(&options.Key, "key", nil, "the `COLUMNS` that identify a row")
	flags.StringVar(&options.ChangeColumn, "change-column", "", "the `NAME` of the column that says what changed (default change)")
	flags.BoolVar(&options.Raw, "raw", false, "the CSV file was written with --raw, so a quote before a formula is data")
	flags.BoolVar(&options.Again, "again", false, "apply the diff although the table has had it before")
	flags.BoolVar(&options.Abandon, "abandon", false, "give up another diff that is only partly applied to the table")
	a.addTimeoutFlag(command)
	a.addReadingFlags(command)
	_ = errors.Join(flags.MarkHidden("country"), flags.MarkHidden("phone-column"), flags.MarkHidden("date-order")) // they are for audits
	return command
}

func (a *app) apply(ctx context.Context, path string, options stream.ApplyOptions) error {
	c, err := a.configure()
	if err != nil {
		return err
	}
	inputs, discard, err := arrivals(ctx, []string{path}, c.Settings.Limits)
	if err != nil {
		return err
	}
	defer discard()
	diff := inputs[0]
	parts, rows, done, err := stream.OpenParts(ctx, diff, c.Settings.Limits)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	defer done() //nolint:errcheck // it has been sent
	diff.Parts, diff.Rows = parts, rows
	options.Sink, options.Input = c.ResolveSink(".", options.Sink), a.reading.Input()
	return show(ctx, a, a.printApplied, func(client *api.Client) (stream.Applied, error) {
		defer watchDiff(ctx, c.State, filepath.Base(diff.Name), options.Table)()
		return client.Apply(ctx, diff, options)
	})
}

// watchDiff shows a diff's progress, and why it waits, until stop is called. It has its own connection, as the request keeps the other.
func watchDiff(ctx context.Context, folder, file, table string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		client, err := api.Connect(ctx, folder)
		if err != nil {
			return
		}
		defer client.Close()
		w := watcher{bar: newDeliveryBar(), reported: map[string]time.Time{}}
		defer w.bar.close()
		for stream.Sleep(ctx, 200*time.Millisecond) == nil {
			all, _ := client.Sinks(ctx) // the request itself reports any failure
			for _, sink := range all {
				for _, d := range sink.Diffs {
					if d.File == file && d.Table == table {
						w.showWaiting(printable(file), sink.Name, d.Waiting)
						w.bar.showDelivery(d.Applied+d.Refused, d.Rows, fmt.Sprintf("applying, %s rows/s", count(d.RowsPerSecond)))
					}
				}
			}
		}
	})
	return func() {
		cancel()
		watching.Wait()
	}
}

// printDiffs is the part of sink list for the diffs that are being applied.
func (a *app) printDiffs(diffs []stream.DiffProgress) {
	if len(diffs) == 0 {
		return
	}
	rows := [][]string{{}, {"DIFF", "TABLE", "DONE", "OF", "ROWS/S", "STATUS"}}
	for _, d := range diffs {
		rows = append(rows, []string{printable(d.File), printable(d.Table), count(d.Applied + d.Refused), count(d.Rows), count(d.RowsPerSecond), printable(cmp.Or(d.Waiting, "applying"))})
	}
	a.printTable("<<>>><", rows)
}

func (a *app) printApplied(r stream.Applied) {
	a.print(r, func() {
		if r.Status == stream.ApplyUndecided {
			return
		}
		a.printTable("<>", [][]string{{"inserts", count(r.Inserts)}, {"updates", count(r.Updates)}, {"deletes", count(r.Deletes)}})
		if r.Replayed {
			a.printf("\nan earlier run applied %s rows to %s, so nothing was written\n", count(r.Applied), printable(r.Table))
		} else {
			a.printf("\napplied %s rows to %s\n", count(r.Applied), printable(r.Table))
		}
		for _, refused := range r.Refusals {
			a.printf("refused row %d: %s\n", refused.Row, printable(refused.Reason))
		}
	})
	a.flush()
	if r.Status != stream.ApplyDone {
		a.report(errors.New(r.Message))
	}
	if r.Status == stream.ApplyUndecided {
		a.status = exitUndecided
	}
}
