package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/config"
	"sluice/sinks"
	"sluice/stream"
)

func (a *app) runCommand() *cobra.Command {
	var options stream.RunOptions
	var from sinks.Selection
	command := &cobra.Command{
		Use:   "run FILE...",
		Short: "Audit files, each as a batch",
		Long: `Tag every row, and record the numbers that are ok, which starts their cool-down.
The files are read side by side, and commit in the order given. Then wait until
the rows are in the profile's targets, or in --table of --sink. If sluice serve
is running, it does the work.

A file is Parquet, CSV, Hive text, xlsx, JSON or Arrow, and text may be compressed with
gzip or zstd. - is standard input. A Hive or Spark folder with _SUCCESS is one batch.
Database URLs with a table or a --query are also one batch, read as by sluice extract.

Running the same batch again returns its first receipt and finishes its
deliveries, so a run that was cut short can always be repeated.`,
		Example: `  sluice run contacts.csv --country CN --out tagged.csv
  sluice run gd.parquet --profile nps --batch gd-0630 --out call.parquet --rows ok
  sluice run gd.parquet --country CN --sink sqlite:survey.db --table survey_base
  sluice run "$CRM_URL" --source-table customers --where "active = 1" --profile nps
  sluice run inbox/*.parquet --profile nps --dry-run`,
		Run: a.action(func(ctx context.Context, paths []string) error { return a.run(ctx, paths, from, options) }),
	}
	flags := command.Flags()
	flags.StringVar(&options.Out, "out", "", "write the tagged rows to this `FILE`, whose extension names the format")
	flags.StringVar(&options.Sink, "sink", "", "deliver to this `SINK`, a configured name or a URL, in place of the profile's targets")
	flags.StringVar(&options.Table, "table", "", "the sink's `TABLE`, which is created if absent (without any sink, it goes into a SQLite file in the state folder)")
	flags.StringVar(&options.Rows, "rows", "", "`WHICH` rows --out and --sink get: all, ok, failed or unsampled (default: all for --out, ok for --sink)")
	flags.StringVar(&from.Table, "source-table", "", "the `TABLE` to read, if FILE is a database. Without --sink, you can use --table for this")
	addSelectionFlags(command, &from)
	a.addTimeoutFlag(command)
	addAuditFlags(command, &options.BatchOptions)
	a.addReadingFlags(command)
	addWritingFlags(command, &options.Writing)
	return command
}

func (a *app) batchReplaceCommand() *cobra.Command {
	options := stream.RunOptions{BatchOptions: stream.BatchOptions{Correct: true}}
	command := &cobra.Command{
		Use:   "replace ID FILE",
		Short: "Put a corrected file in a batch's place",
		Long: `Audit a file as if the batch had never existed, and put it in the batch's place.
The batch keeps its profile, sender and date. An unknown id, or a file without
rows, is refused. --dry-run counts the people who would leave and join.`,
		Example: "  sluice batch replace gd-0630 right.csv --contacts free --dry-run",
		Run: a.action(func(ctx context.Context, args []string) error {
			options.Batch = args[0]
			return a.run(ctx, args[1:], sinks.Selection{}, options)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&options.Date, "date", "", "the first calling day, as `YYYY-MM-DD` (default: the batch's)")
	flags.StringVar(&options.Contacts, "contacts", "", "`WHAT` becomes of the old version's contacts: free (the default, if nothing was delivered) or keep")
	flags.StringVar(&options.Sink, "sink", "", "deliver to this `SINK`, a configured name or a URL (default: the profile's targets, or else the batch's)")
	flags.StringVar(&options.Table, "table", "", "the sink's `TABLE`")
	addDryRunFlag(command, &options.DryRun)
	a.addTimeoutFlag(command)
	a.addReadingFlags(command)
	return command
}

// defaultToOwnDatabase selects a SQLite file in the state folder if the user names a table but has no sink.
func defaultToOwnDatabase(options *stream.RunOptions, folder string, hasSinks bool) {
	if options.Table != "" && options.Sink == "" && !hasSinks {
		options.Sink = sinks.ResolveURL(folder, "sqlite:delivered.db")
	}
}

func (a *app) run(ctx context.Context, paths []string, from sinks.Selection, options stream.RunOptions) error {
	c, err := a.configure()
	if err != nil {
		return err
	}
	options.Sink = c.ResolveSink(".", options.Sink)
	paths, discard, err := a.runInputs(ctx, c, paths, from, &options)
	if err != nil {
		return err
	}
	defer discard()
	return whileBusy(ctx, c.State, 0, func() error {
		if client := findService(ctx, c.State); client != nil {
			defer client.Close()
			return a.runServed(ctx, client, c, paths, options)
		}
		return a.runAlone(ctx, c, paths, options)
	})
}

func (a *app) runAlone(ctx context.Context, c config.Config, paths []string, options stream.RunOptions) error {
	defaultToOwnDatabase(&options, c.State, len(c.Settings.Sinks) > 0)
	if err := options.Validate(paths, c.Settings); err != nil {
		return err
	}
	self, err := a.becomeOwner(ctx, c)
	if err != nil {
		return err
	}
	err = a.audit(ctx, paths, options, self.engine.Await, func(options stream.RunOptions, report func(stream.Receipt, error)) error {
		return self.engine.Run(ctx, paths, options, report)
	})
	if !options.DryRun {
		self.engine.PurgeIfDue()
	}
	return errors.Join(err, self.close(ctx))
}

// An auditor does what [stream.Engine.Run] does.
type auditor func(options stream.RunOptions, report func(stream.Receipt, error)) error

// An outcome is what an audit said of one file.
type outcome struct {
	receipt stream.Receipt
	err     error
}

// audit prints each receipt once it is final, in the order of the files.
func (a *app) audit(ctx context.Context, paths []string, options stream.RunOptions, await awaiter, run auditor) error {
	var inputs []stream.Arrival
	for _, path := range paths {
		inputs = append(inputs, options.Arrival(path))
	}
	bar := newFileBar("auditing", inputs)
	options.Progress = bar.add
	var waiting []outcome
	printed := false
	conclude := func(o outcome) {
		if o.receipt.Recorded() || o.err == nil || a.json {
			if printed && !a.json {
				a.printf("\n")
			}
			a.printReceipt(o.receipt)
			a.flush()
			printed = true
		}
		a.reportHold(o.receipt)
		if o.err != nil {
			a.report(o.err)
		} else if o.receipt.Status == stream.StatusHeld && options.Out != "" && options.Rows != stream.RowsFailed {
			notify("%s was not written, as nobody in a held batch may be called", printable(options.Out))
		}
	}
	err := run(options, func(receipt stream.Receipt, err error) {
		if waiting == nil && len(receipt.Deliveries) == 0 {
			bar.hideFor(func() { conclude(outcome{receipt, err}) })
		} else {
			waiting = append(waiting, outcome{receipt, err})
		}
	})
	bar.close()
	for _, o := range waiting {
		if o.receipt.Recorded() {
			receipt, err := follow(ctx, o.receipt, await)
			o = outcome{receipt, errors.Join(o.err, err)}
		}
		conclude(o)
	}
	return err
}
