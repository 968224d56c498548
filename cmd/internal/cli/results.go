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
		Short: "Apply the call centre's outcomes for a batch",
		Long: `Apply the outcomes of a batch's calls. The profile's outcomes setting maps each value to one of these:

  contacted  the contact moves to the day of the call, and still counts once
  free       the person was never reached, so the contact no longer counts
  dnd        as contacted, and the number goes on the DND list

Entries that cannot be used are shown, the rest are applied, and the exit status is 4.`,
		Example: "  sluice results import calls.xlsx --batch gd-0630 --outcome-column result --date-column called_at",
		Run: a.action(func(ctx context.Context, args []string) error {
			return a.importList(ctx, args[0], a.printResults, func(client *api.Client, list stream.List) (stream.Tally, error) {
				return client.ImportResults(ctx, list, options)
			})
		}),
	}
	flags := command.Flags()
	flags.StringVar(&options.Batch, "batch", "", "the `ID` of the batch that was called")
	flags.StringVar(&options.OutcomeColumn, "outcome-column", "", "the `COLUMN` with each call's outcome")
	flags.StringVar(&options.DateColumn, "date-column", "", "the `COLUMN` with the day of each call")
	flags.StringVar(&options.Date, "date", "", "the day of all the calls, as `YYYY-MM-DD` (default: today)")
	addDryRunFlag(command, &options.DryRun)
	a.addWithdrawFlags(command, &options.NoWithdraw)
	a.addReadingFlags(command)
	return group("results", "Import the outcomes of calls", command)
}

func (a *app) printResults(t stream.Tally) {
	a.printCounts(t, [][]string{{"contacted", count(t.Contacted)}, {"freed", count(t.Freed)}, {"unchanged", count(t.Known)}, {"opted out", count(t.New + t.Extended)}})
}
