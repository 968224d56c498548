package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

func (a *app) dndCommand() *cobra.Command {
	return group("dnd", "Manage the do-not-disturb list", a.dndAddCommand(), a.dndRemoveCommand(), a.dndImportCommand(), a.dndExportCommand())
}

func addDNDFlags(command *cobra.Command, options *stream.DNDOptions) {
	command.Flags().StringVar(&options.Reason, "reason", "", "`TEXT` to keep with the change")
	addDryRunFlag(command, &options.DryRun)
}

func addUntilFlag(command *cobra.Command, options *stream.DNDOptions) {
	command.Flags().StringVar(&options.Until, "until", "", "the last day that is blocked, as `YYYY-MM-DD` (default: forever)")
}

func (a *app) dndAddCommand() *cobra.Command {
	var options stream.DNDOptions
	command := &cobra.Command{
		Use:   "add NUMBER...",
		Short: "Put numbers on the list; an entry is never shortened",
		Long: `Put numbers on the list, and withdraw them from every batch that released
them: exports show those rows tagged dnd, and loaded ones are marked not ok.`,
		Example: `  sluice dnd add 13800138000 "+86 139 0013 9000" --reason "asked by phone"`,
		Run: a.action(func(ctx context.Context, numbers []string) error {
			return a.changeList(ctx, a.printTally, func(client *api.Client) (stream.Tally, error) { return client.AddDND(ctx, numbers, options) })
		}),
	}
	addDNDFlags(command, &options)
	addUntilFlag(command, &options)
	a.addWithdrawFlags(command, &options.NoWithdraw)
	a.addCountryFlag(command)
	return command
}

func (a *app) dndRemoveCommand() *cobra.Command {
	var options stream.DNDOptions
	command := &cobra.Command{
		Use:     "remove NUMBER...",
		Short:   "Take numbers off the list",
		Example: `  sluice dnd remove 13800138000 --reason "added by mistake"`,
		Run: a.action(func(ctx context.Context, numbers []string) error {
			return show(ctx, a, a.printRemoval, func(client *api.Client) (stream.Tally, error) { return client.RemoveDND(ctx, numbers, options) })
		}),
	}
	addDNDFlags(command, &options)
	a.addCountryFlag(command)
	return command
}

func (a *app) dndImportCommand() *cobra.Command {
	var options stream.DNDOptions
	command := &cobra.Command{
		Use:   "import FILE",
		Short: "Put the numbers of a file on the list",
		Long: `Put the numbers of a file on the list. If the file has a reason or until column,
its values override the flags. Entries that cannot be read are shown, the rest
are added, and the exit status is 4.`,
		Example: `  sluice dnd import opt-outs.csv --reason "hotline, June"`,
		Run: a.action(func(ctx context.Context, args []string) error {
			return a.importList(ctx, args[0], a.printTally, func(client *api.Client, list stream.List) (stream.Tally, error) {
				return client.ImportDND(ctx, list, options)
			})
		}),
	}
	addDNDFlags(command, &options)
	addUntilFlag(command, &options)
	a.addWithdrawFlags(command, &options.NoWithdraw)
	a.addReadingFlags(command)
	return command
}

func (a *app) dndExportCommand() *cobra.Command {
	var writing stream.Writing
	command := &cobra.Command{
		Use:     "export FILE",
		Short:   "Write the list to a file that dnd import can read",
		Example: "  sluice dnd export dnd.csv",
		Run: a.action(func(ctx context.Context, args []string) error {
			return a.exportFile(ctx, args[0], func(client *api.Client, out io.Writer) error { return client.ExportDND(ctx, args[0], writing, out) })
		}),
	}
	addWritingFlags(command, &writing)
	return command
}
