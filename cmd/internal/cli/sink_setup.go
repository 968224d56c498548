package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/sinks"
	"sluice/stream"
)

func (a *app) sinkDDLCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "ddl [NAME]",
		Short: "Print what a DBA must create and grant",
		Long: `Print the ledger, the table, its view and the grants for each target, without
connecting. The table has the columns of --like, or else of the profile's last batch.`,
		Example: "  sluice sink ddl --like june.parquet\n  sluice sink ddl --sink oracle://sluice@db:1521/CRM --table survey_base --like june.csv",
	}
	a.reportWith(command, (*api.Client).DDL, a.printDDL)
	return command
}

func (a *app) sinkCheckCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check [NAME]",
		Short: "Test each target's connection, grants, character set and columns",
		Long: `Test each target, and change nothing. The columns come from --like, or else
from the profile's last batch. If a check fails, the exit status is 1.

With --trial, also load, withdraw, extract and undo 100 invented rows in a scratch
table with the target's columns and layout. The table is dropped afterwards.
The report has no password and none of your rows, so you can send it on.`,
		Example: "  sluice sink check crm --like june.parquet\n  sluice sink check crm --trial > report.txt",
	}
	trial := command.Flags().Bool("trial", false, "also try each kind of statement, on a scratch table")
	a.reportWith(command, func(client *api.Client, ctx context.Context, choice stream.TargetChoice) ([]stream.TargetReport, error) {
		choice.Trial = *trial
		if choice.Trial && !a.json {
			a.printf("sluice %s\n\n", readBuild())
		}
		return client.CheckTargets(ctx, choice)
	}, a.printFindings)
	return command
}

type targetReporter func(*api.Client, context.Context, stream.TargetChoice) ([]stream.TargetReport, error)

func (a *app) reportWith(command *cobra.Command, ask targetReporter, print func(stream.TargetReport)) {
	var choice stream.TargetChoice
	var like string
	flags := command.Flags()
	flags.StringVar(&choice.Sink, "sink", "", "only this `SINK`, a configured name or a URL")
	flags.StringVar(&choice.Table, "table", "", "only this `TABLE`, configured or not")
	flags.StringVar(&choice.Profile, "profile", "", "only the targets of the profile with this `NAME`")
	flags.StringVar(&like, "like", "", "a `FILE` with the columns that batches will have")
	a.addReadingFlags(command)
	command.Args = cobra.MaximumNArgs(1)
	command.Run = a.action(func(ctx context.Context, args []string) error {
		choice.Sink = sinks.ResolveURL(".", cmp.Or(append(args, choice.Sink)...))
		if like != "" {
			c, err := a.configure()
			if err != nil {
				return err
			}
			if choice.Columns, err = stream.ReadColumns(ctx, like, c.Settings, choice.Profile); err != nil {
				return fmt.Errorf("%s: %w", like, err)
			}
		}
		return show(ctx, a, func(reports []stream.TargetReport) {
			for i, report := range reports {
				if i > 0 && !a.json {
					a.printf("\n")
				}
				print(report)
			}
		}, func(client *api.Client) ([]stream.TargetReport, error) { return ask(client, ctx, choice) })
	})
}

func (a *app) printDDL(report stream.TargetReport) {
	a.print(report, func() {
		a.printf("-- Table %s of %s. The tables of one schema share one ledger.\n", report.Table, printable(report.Sink))
		if !report.ColumnsKnown {
			a.printf("-- Add the lists' own columns, or have them added with --like FILE.\n")
		}
		for _, statement := range report.Statements {
			a.printf("%s", statement)
			if !strings.HasPrefix(statement, "--") {
				a.printf(";")
			}
			a.printf("\n")
		}
	})
}

func (a *app) printFindings(report stream.TargetReport) {
	if sinks.Failed(report.Findings) {
		a.status = max(a.status, exitFailed)
	}
	a.print(report, func() {
		a.printf("%s\n", strings.TrimSuffix(report.Sink+", table "+report.Table, ", table "))
		var rows [][]string
		for _, f := range report.Findings {
			rows = append(rows, []string{"", f.Result, f.Check, printable(f.Detail)})
		}
		a.printTable("<<<<", rows)
	})
}
