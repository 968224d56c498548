package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

func (a *app) mappingCommand() *cobra.Command {
	list := &cobra.Command{
		Use:   "list",
		Short: "List the remembered mappings",
		Run: a.action(func(ctx context.Context, _ []string) error {
			return show(ctx, a, a.printMappings, func(client *api.Client) ([]stream.Mapping, error) { return client.Mappings(ctx) })
		}),
	}
	var profile string
	forget := &cobra.Command{
		Use:     "forget SENDER",
		Short:   "Read a sender's files as the configuration says again",
		Example: "  sluice mapping forget gd --profile nps",
		Run: a.action(func(ctx context.Context, args []string) error {
			forgotten := func(m stream.Mapping) {
				a.print(m, func() { a.printf("forgot the mapping of sender %s for profile %s\n", m.Sender, m.Profile) })
			}
			return show(ctx, a, forgotten, func(client *api.Client) (stream.Mapping, error) { return client.ForgetMapping(ctx, profile, args[0]) })
		}),
	}
	forget.Flags().StringVar(&profile, "profile", "", "the `NAME` of the survey's profile (default: the only one)")
	return group("mapping", "List and forget the sheets and columns that the console has remembered for senders", list, forget)
}

func (a *app) printMappings(all []stream.Mapping) {
	rows := [][]string{{"PROFILE", "SENDER", "SHEET", "PHONE", "RENAME", "BY"}}
	for _, m := range all {
		a.print(m, func() {
			var renames []string
			for _, old := range slices.Sorted(maps.Keys(m.Rename)) {
				renames = append(renames, old+"="+m.Rename[old])
			}
			rows = append(rows, []string{m.Profile, m.Sender, printable(m.Sheet), printable(m.PhoneColumn), printable(strings.Join(renames, ", ")), printable(m.Who)})
		})
	}
	if len(rows) > 1 {
		a.printTable("<<<<<<", rows)
	} else if !a.json {
		notify("no mapping is remembered")
	}
}
