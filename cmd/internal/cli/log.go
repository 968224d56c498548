package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

func (a *app) logCommand() *cobra.Command {
	var last int
	command := &cobra.Command{
		Use:   "log",
		Short: "List who changed what: opt-outs, undo, approve, pause, erase and more",
		Long:  "List the changes that people have made, oldest first. Yours are logged under $SLUICE_USER, or else under your login name.",
		Run: a.action(func(ctx context.Context, _ []string) error {
			return show(ctx, a, a.printChanges, func(client *api.Client) ([]stream.Change, error) { return client.Changes(ctx, last) })
		}),
	}
	command.Flags().IntVar(&last, "last", 0, "only the latest `N` (default: all)")
	return command
}

func (a *app) printChanges(changes []stream.Change) {
	rows := [][]string{{"TIME", "WHO", "ACTION", "SUBJECT", "DETAIL"}}
	for _, c := range slices.Backward(changes) {
		a.print(c, func() {
			rows = append(rows, []string{c.Time.Format(momentLayout), printable(c.Who), c.Action, printable(cmp.Or(c.Subject, "-")), c.Detail})
		})
	}
	if len(rows) > 1 {
		a.printTable("<<<<<", rows)
	} else if !a.json {
		notify("nothing has been changed yet")
	}
}
