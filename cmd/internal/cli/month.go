package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

// periodCommand returns a command that shows one period of the profiles that have a setting.
func periodCommand(command *cobra.Command, profile, date *string) *cobra.Command {
	command.Flags().StringVar(profile, "profile", "", "only the profile with this `NAME`")
	command.Flags().StringVar(date, "date", "", "any day of the period, as `YYYY-MM-DD` (default: today)")
	return command
}

func (a *app) quotaCommand() *cobra.Command {
	var profile, date string
	return periodCommand(&cobra.Command{
		Use:   "quota",
		Short: "Show each stratum's progress toward its quota",
		Long: `Show the quotas of the profiles that have sample.per, for one period.

  WANTED      the stratum's quota
  DRAWN       rows that the period's batches have drawn
  GIVEN BACK  drawn rows whose result was free or invalid
  REACHED     drawn rows whose result was contacted or dnd
  OPEN        how many more a list or a top-up would draw
  POOL        unsampled rows that are left
  IN BATCHES  the batches that have those rows, for sluice batch top-up`,
		Example: "  sluice quota --profile nps --date 2026-12-01",
		Run: a.action(func(ctx context.Context, _ []string) error {
			return show(ctx, a, a.printQuotas, func(client *api.Client) (api.QuotaList, error) { return client.Quotas(ctx, profile, date) })
		}),
	}, &profile, &date)
}

func (a *app) printQuotas(list api.QuotaList) {
	a.print(list, func() {
		if len(list.Quotas) == 0 {
			notify("no profile has quotas for a period: set sample.per, such as to month")
		}
		for i, q := range list.Quotas {
			if i > 0 {
				a.printf("\n")
			}
			a.printQuota(q)
		}
	})
}

func (a *app) printQuota(q stream.Quota) {
	a.printf("%s, %s to %s\n", q.Profile, q.From, q.To)
	line := func(label string, l stream.QuotaLine) []string {
		var pools []string
		for _, pool := range l.Pools {
			pools = append(pools, pool.Batch)
		}
		return []string{label, count(l.Wanted), count(l.Drawn), count(l.GivenBack), count(l.Reached), count(l.Open), count(l.Pool), strings.Join(pools, ", ")}
	}
	rows := [][]string{{}, {"STRATUM", "WANTED", "DRAWN", "GIVEN BACK", "REACHED", "OPEN", "POOL", "IN BATCHES"}}
	for _, l := range q.Strata {
		rows = append(rows, line(stratumLabel(q.By, l.Values), l))
	}
	if len(q.Strata) > 1 {
		rows = append(rows, line("total", q.Total))
	}
	a.printTable("<>>>>>><", rows)
	a.printWarnings(q.Warnings)
}

func stratumLabel(by []string, values map[string]string) string {
	var names []string
	for _, column := range by {
		names = append(names, printable(cmp.Or(values[column], "(blank)")))
	}
	return cmp.Or(strings.Join(names, ", "), "(all)")
}

func (a *app) expectedCommand() *cobra.Command {
	var profile, date string
	return periodCommand(&cobra.Command{
		Use:   "expected",
		Short: "Show which senders' lists are in, held, refused, awaited or late",
		Long: `Show each sender that a profile names under expect, for one period.

  in       a batch from the sender is dated in the period
  held     its batch waits for sluice batch approve or undo
  refused  its last list was refused
  awaited  nothing has come, and there is still time
  late     no list is in, and the time is up

A list counts only if its sender is named, as by sluice run --sender NAME.`,
		Example: "  sluice expected --profile nps --date 2026-11-01",
		Run: a.action(func(ctx context.Context, _ []string) error {
			return show(ctx, a, func(lists api.ExpectedLists) {
				a.print(lists, func() { a.printExpected(lists.Expected) })
				if len(lists.Expected) == 0 && !a.json {
					notify("no profile expects a sender: set expect, such as to {senders: [gd, sh], every: month, by: 5}")
				}
			}, func(client *api.Client) (api.ExpectedLists, error) { return client.Expected(ctx, profile, date) })
		}),
	}, &profile, &date)
}

func (a *app) printExpected(lists []stream.ExpectedList) {
	if len(lists) == 0 {
		return
	}
	rows := [][]string{{"PROFILE", "SENDER", "STATE", "DUE BEFORE", "BATCHES"}}
	for _, l := range lists {
		state, detail := l.State, strings.Join(l.Batches, ", ")
		if l.Late && state != stream.StateLate {
			state += ", late"
		}
		if l.Reason != "" {
			detail = strings.TrimSpace(fmt.Sprintf("%s (%s)", detail, printable(l.Reason)))
		}
		rows = append(rows, []string{l.Profile, l.Sender, state, l.Due.Format("2006-01-02 15:04"), detail})
	}
	a.printTable("<<<<<", rows)
}

func (a *app) batchTopUpCommand() *cobra.Command {
	var options stream.TopUpOptions
	command := &cobra.Command{
		Use:   "top-up ID",
		Short: "Draw more of a batch's unsampled rows, to fill what is open",
		Long: `Make a new batch from the unsampled rows of batch ID, and deliver it to the same targets.
The rows are audited now, and as many are drawn as the quotas have open. No row is drawn twice.

Import the results first, since free and invalid give places back. sluice quota shows what is
open, and which batches have rows left. If nobody would be drawn, the exit status is 3.`,
		Example: "  sluice batch top-up gd-12 --dry-run\n  sluice batch top-up gd-12 --batch gd-12-b",
	}
	command.Flags().StringVar(&options.Batch, "batch", "", "the `ID` of the new batch. With it, running the command again is a replay (default: ID-top-up-1, and so on)")
	command.Flags().StringVar(&options.Date, "date", "", "the first calling day, as `YYYY-MM-DD` (default: today, or the batch's date if that is later)")
	addDryRunFlag(command, &options.DryRun)
	a.deliverWith(command, func(client *api.Client, ctx context.Context, id string) (stream.Receipt, error) {
		return client.TopUp(ctx, id, options)
	})
	return command
}
