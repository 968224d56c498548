package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

func (a *app) purgeCommand() *cobra.Command {
	var dryRun bool
	command := &cobra.Command{
		Use:   "purge",
		Short: "Remove the stored files and contacts that are past their retention",
		Long:  "Apply the configuration's retention now. sluice serve and sluice run do so once a day by themselves.",
		Run: a.action(func(ctx context.Context, _ []string) error {
			return show(ctx, a, a.printPurge, func(client *api.Client) (stream.Purge, error) { return client.Purge(ctx, dryRun) })
		}),
	}
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show the result, and remove nothing")
	return command
}

func (a *app) printPurge(p stream.Purge) {
	a.print(p, func() {
		a.printTable("<>", [][]string{{"stored files", count(len(p.Batches))}, {"contacts", count(p.Contacts)}})
		if p.DryRun {
			a.printf("\ndry run: nothing was removed\n")
		}
	})
}
