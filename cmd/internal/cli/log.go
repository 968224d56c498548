package cli

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

func (a *app) logCommand() *cobra.Command {
	var o stream.LogOptions
	var path string
	command := &cobra.Command{
		Use:   "log",
		Short: "List who changed what: opt-outs, undo, approve, pause, erase and more",
		Long:  "List the changes that people have made, oldest first. Yours are logged under $SLUICE_USER, or else under your login name.",
		Example: `  sluice log --number 13800138000
  sluice log --find complaint --from 2026-06-01 --to 2026-06-30 --out june.xlsx`,
		Run: a.action(func(ctx context.Context, _ []string) error {
			if path != "" {
				return a.exportFile(ctx, path, func(client *api.Client, out io.Writer) error { return client.DownloadChanges(ctx, o, path, out) })
			}
			printChanges := func(changes []stream.Change) { a.printChanges(changes, o != stream.LogOptions{Last: o.Last}) }
			return show(ctx, a, printChanges, func(client *api.Client) ([]stream.Change, error) { return client.SearchChanges(ctx, o) })
		}),
	}
	flags := command.Flags()
	flags.IntVar(&o.Last, "last", 0, "only the latest `N` (default: all)")
	flags.StringVar(&o.Number, "number", "", "only the changes of this phone `NUMBER`")
	addPersonFlag(command, &o.Person)
	a.addCountryFlag(command)
	flags.StringVar(&o.Find, "find", "", "only the lines that have all these `WORDS`, as in the reason or in the name of who made the change")
	flags.StringVar(&o.Action, "action", "", "only this `ACTION`, such as 'dnd add' or erase")
	flags.StringVar(&o.From, "from", "", "the first day, as `YYYY-MM-DD`")
	flags.StringVar(&o.To, "to", "", "the last day, as `YYYY-MM-DD`")
	flags.StringVar(&path, "out", "", "write it to this CSV or xlsx `FILE`, newest first")
	return command
}

func (a *app) printChanges(changes []stream.Change, searched bool) {
	rows := [][]string{{"TIME", "WHO", "ACTION", "SUBJECT", "DETAIL"}}
	for _, c := range slices.Backward(changes) {
		a.print(c, func() {
			if c.Reason != "" {
				c.Detail += "; reason: " + printable(c.Reason)
			}
			rows = append(rows, []string{c.Time.Format(momentLayout), printable(c.Who), c.Action, printable(cmp.Or(c.Numbers, c.Subject, "-")), c.Detail})
		})
	}
	switch {
	case len(rows) > 1:
		a.printTable("<<<<<", rows)
	case a.json:
	case searched:
		notify("no change matches")
	default:
		notify("nothing has been changed yet")
	}
}
