package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"sluice/stream"
)

func (a *app) runCommand() *cobra.Command {
	var options stream.RunOptions
	var timeout time.Duration
	command := &cobra.Command{
		Use:   "run FILE...",
		Short: "Audit Parquet or CSV files, each as a batch",
		Long: `Tag every row, and record the numbers that are ok, which starts their cool-down.
The files are read side by side, and commit in the order given.

Running the same batch again changes nothing and returns its first receipt, so
a run that was cut short can always be repeated.`,
		Example: `  sluice run contacts.csv --country CN --out tagged.csv
  sluice run gd.parquet --profile nps --batch gd-0630 --out call.parquet --rows ok
  sluice run inbox/*.parquet --profile nps --dry-run`,
		Args: takes,
		Run:  a.action(func(ctx context.Context, paths []string) error { return a.run(ctx, paths, options, timeout) }),
	}
	flags := command.Flags()
	flags.StringVar(&options.Profile, "profile", "", "the `NAME` of the survey's profile (default: the only one)")
	flags.StringVar(&options.Date, "date", "", "the first calling day, as `YYYY-MM-DD` (default today)")
	flags.StringVar(&options.Out, "out", "", "write the tagged rows to this .parquet or .csv `FILE`")
	flags.StringVar(&options.Rows, "rows", "", "`WHICH` rows --out gets: all (the default), ok or failed")
	flags.DurationVar(&timeout, "timeout", 0, "give up after this `TIME`, such as 10m (default: never)")
	addBatchFlags(command, &options.BatchOptions)
	a.addReadingFlags(command)
	return command
}

func addBatchFlags(command *cobra.Command, options *stream.BatchOptions) {
	flags := command.Flags()
	flags.StringVar(&options.Batch, "batch", "", "the batch's `ID` (default: made from its content)")
	flags.BoolVar(&options.Replace, "replace", false, "take the place of the batch with this id")
	flags.StringVar(&options.Contacts, "contacts", "", "with --replace, `WHAT` becomes of the old version's contacts: free (the default) or keep")
	flags.BoolVar(&options.DryRun, "dry-run", false, "show the result, and record nothing")
}

func (a *app) run(ctx context.Context, paths []string, options stream.RunOptions, timeout time.Duration) error {
	if timeout < 0 {
		return usage("--timeout is negative: give a time such as 10m")
	} else if timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	c, err := a.configure()
	if err != nil {
		return err
	}
	if err := options.Validate(paths, c.Settings); err != nil {
		return err
	}
	var self *owner
	err = whileBusy(ctx, c.State, 0, func() (err error) {
		self, err = a.own(c)
		return err
	})
	if err != nil {
		return err
	}
	bar, printed := newProgress(paths), false
	options.Progress = bar.add
	err = self.engine.Run(ctx, paths, options, func(receipt stream.Receipt, err error) {
		bar.hideFor(func() {
			if receipt.Status == stream.StatusDone || err == nil || a.json {
				if printed && !a.json {
					a.printf("\n")
				}
				a.printReceipt(receipt)
				printed, _ = true, a.out.Flush() // Main reports a failure
			}
			if err != nil {
				a.report(err)
			}
		})
	})
	bar.close()
	return errors.Join(err, self.leave(ctx))
}
