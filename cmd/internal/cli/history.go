package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

func (a *app) historyCommand() *cobra.Command {
	var options stream.HistoryOptions
	command := &cobra.Command{
		Use:   "import FILE",
		Short: "Record earlier contacts from a file",
		Long: `Record calls that were made without sluice, so that their cool-down applies.
The import is a batch: sluice batch undo takes it back.`,
		Example: `  sluice history import june.csv --date 2026-06-30
  sluice history import calls.parquet --date-column called_at --profile nps`,
		Run: a.action(func(ctx context.Context, args []string) error {
			return a.importList(ctx, args[0], a.printTally, func(client *api.Client, list stream.List) (stream.Tally, error) {
				return client.ImportHistory(ctx, list, options)
			})
		}),
	}
	flags := command.Flags()
	flags.StringVar(&options.Date, "date", "", "the day of all the calls, as `YYYY-MM-DD`")
	flags.StringVar(&options.DateColumn, "date-column", "", "the `COLUMN` with the day of each call")
	flags.StringVar(&options.Profile, "profile", "", "the `NAME` of the survey that made the calls (default: they count for every survey)")
	addBatchFlags(command, &options.BatchOptions)
	a.addReadingFlags(command)
	return group("history", "Import contacts that were made without sluice", command)
}
