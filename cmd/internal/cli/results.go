package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

func (a *app) resultsCommand() *cobra.Command {
	var options stream.ResultsOptions
	command := &cobra.Command{
		Use:   "import FILE",
		Short: "Apply the call centre's outcomes",
		Long: `Apply the outcomes of calls. The profile's outcomes setting maps each value to one of these:

  contacted  the contact moves to the day of the call, and still counts once
  free       the person was never reached, so the contact no longer counts
  invalid    as free, and later batches tag the dead number invalid
  dnd        as contacted, and the number goes on the DND list

free and invalid also give the place in the quota back, for sluice batch top-up.

Without --batch, each entry goes to the batch that last released its number on or before
the day of its call.

Entries that cannot be used are shown, the rest are applied, and the exit status is 4.`,
		Example: "  sluice results import calls.xlsx --outcome-column result --date-column called_at",
		Run: a.action(func(ctx context.Context, args []string) error {
			return a.importList(ctx, args[0], a.printResults, func(client *api.Client, list stream.List) (stream.Tally, error) {
				return client.ImportResults(ctx, list, options)
			})
		}),
	}
	flags := command.Flags()
	flags.StringVar(&options.Batch, "batch", "", "the `ID` of the batch that was called (default: found for each entry)")
	flags.StringVar(&options.Profile, "profile", "", "give entries only to batches of the profile with this `NAME`")
	flags.StringVar(&options.OutcomeColumn, "outcome-column", "", "the `COLUMN` with each call's outcome")
	flags.StringVar(&options.DateColumn, "date-column", "", "the `COLUMN` with the day of each call")
	flags.StringVar(&options.Date, "date", "", "the day of all the calls, as `YYYY-MM-DD` (default: today)")
	addDryRunFlag(command, &options.DryRun)
	a.addWithdrawFlags(command, &options.NoWithdraw)
	a.addReadingFlags(command)
	return group("results", "Import the outcomes of calls", command)
}

func (a *app) printResults(t stream.Tally) {
	counts := appendCount([][]string{{"contacted", count(t.Contacted)}, {"freed", count(t.Freed)}}, "invalid", t.Invalid)
	a.printCounts(t, append(counts, []string{"unchanged", count(t.Known)}, []string{"opted out", count(t.New + t.Extended)}))
}

func (a *app) printResultsByBatch(results []stream.BatchResults) {
	if len(results) < 2 {
		return
	}
	rows := [][]string{{}, {"BATCH", "CONTACTED", "FREED", "INVALID"}}
	for _, r := range results {
		rows = append(rows, []string{r.Batch, count(r.Contacted), count(r.Freed), count(r.Invalid)})
	}
	a.printTable("<>>>", rows)
}
