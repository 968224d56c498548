package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

func (a *app) explainCommand() *cobra.Command {
	var profile string
	command := &cobra.Command{
		Use:     "explain NUMBER",
		Short:   "Show a number's DND entry, its contacts, and the day it is free again",
		Example: `  sluice explain "138 0013 8000"`,
		Args:    takes,
		Run: a.action(func(ctx context.Context, args []string) error {
			return show(ctx, a, a.printExplanation, func(client *api.Client) (stream.Explanation, error) { return client.Explain(ctx, args[0], profile) })
		}),
	}
	command.Flags().StringVar(&profile, "profile", "", "give the free day for the profile of this `NAME` only")
	a.addCountryFlag(command)
	return command
}

func (a *app) printExplanation(x stream.Explanation) {
	a.print(x, func() {
		rows := [][]string{{"number", x.Number}, {"dnd", dndStanding(x)}}
		for _, change := range x.DNDChanges {
			rows = append(rows, []string{"", describeChange(change)})
		}
		rows = append(rows, []string{"contacts", count(len(x.Contacts))})
		for _, c := range x.Contacts {
			rows = append(rows, []string{"", c.Date + "  batch " + c.Batch + ", profile " + cmp.Or(c.Profile, anyProfile)})
		}
		label := "free"
		for _, free := range x.Free {
			rows, label = append(rows, []string{label, describeFree(free, x)}), ""
		}
		a.printTable("<<", rows)
	})
}

func dndStanding(x stream.Explanation) string {
	switch {
	case x.DND == nil:
		return "not listed"
	case x.DND.Until == "":
		return "listed for good"
	case x.DND.Until < x.Today:
		return "expired after " + x.DND.Until
	}
	return "listed until " + x.DND.Until
}

func describeChange(change stream.DNDEntry) string {
	text := change.Time.Format(time.DateTime + " Z07:00")
	switch {
	case change.Removed:
		text += "  removed"
	case change.Until == "":
		text += "  added"
	default:
		text += "  added until " + change.Until
	}
	if change.Reason != "" {
		text += ": " + printable(change.Reason)
	}
	return text
}

func describeFree(free stream.FreeDay, x stream.Explanation) (text string) {
	switch {
	case free.Date == nil:
		text = "never"
	case *free.Date == x.Today:
		text = "today"
	default:
		text = "from " + *free.Date
	}
	if free.Profile != stream.DefaultProfile || len(x.Free) > 1 {
		text += " for " + free.Profile
	}
	return text
}
