package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

func (a *app) dndCommand() *cobra.Command {
	return group("dnd", "Manage the do-not-disturb list", a.dndAddCommand(), a.dndShortenCommand(), a.dndRemoveCommand(), a.dndImportCommand(), a.dndUndoCommand(), a.dndExportCommand())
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
them: exports show those rows tagged dnd, and loaded ones are marked not ok.

--person lists a customer: the numbers in their stored rows, and any that come later.
The id itself counts as one more entry.`,
		Example: `  sluice dnd add 13800138000 "+86 139 0013 9000" --reason "asked by phone"
  sluice dnd add --person C1042`,
		Run: a.action(func(ctx context.Context, numbers []string) error {
			return a.changeList(ctx, a.printTally, func(client *api.Client) (stream.Tally, error) { return client.AddDND(ctx, numbers, options) })
		}),
	}
	addDNDFlags(command, &options)
	addUntilFlag(command, &options)
	a.addWithdrawFlags(command, &options.NoWithdraw)
	addPersonFlag(command, &options.Person)
	a.addCountryFlag(command)
	return command
}

func (a *app) dndShortenCommand() *cobra.Command {
	var options stream.DNDOptions
	command := &cobra.Command{
		Use:   "shorten NUMBER...",
		Short: "Give entries an earlier last day",
		Long: `Give entries an earlier last day, whoever listed them. The numbers stay listed
throughout. A number that is not listed beyond that day stays as it is.

--person shortens only the entry of the customer's id, so give their numbers too.`,
		Example: `  sluice dnd shorten 13800138000 --until 2027-01-15 --reason "asked by phone"`,
		Run: a.action(func(ctx context.Context, numbers []string) error {
			return show(ctx, a, a.printShortening, func(client *api.Client) (stream.Tally, error) { return client.ShortenDND(ctx, numbers, options) })
		}),
	}
	addDNDFlags(command, &options)
	command.Flags().StringVar(&options.Until, "until", "", "the new last day that is blocked, as `YYYY-MM-DD`")
	addPersonFlag(command, &options.Person)
	a.addCountryFlag(command)
	return command
}

func (a *app) dndRemoveCommand() *cobra.Command {
	var options stream.DNDOptions
	command := &cobra.Command{
		Use:   "remove NUMBER...",
		Short: "Take numbers off the list",
		Long: `Take numbers off the list. Rows that were withdrawn stay withdrawn.

--person takes off only the customer's id, so give their numbers too.
sluice explain --person shows them.`,
		Example: `  sluice dnd remove 13800138000 --reason "added by mistake"
  sluice dnd remove --person C1042 13800138000 13900139000`,
		Run: a.action(func(ctx context.Context, numbers []string) error {
			return show(ctx, a, a.printRemoval, func(client *api.Client) (stream.Tally, error) { return client.RemoveDND(ctx, numbers, options) })
		}),
	}
	addDNDFlags(command, &options)
	addPersonFlag(command, &options.Person)
	a.addCountryFlag(command)
	return command
}

func (a *app) dndImportCommand() *cobra.Command {
	var options stream.DNDOptions
	command := &cobra.Command{
		Use:   "import FILE",
		Short: "Put the numbers of a file on the list",
		Long: `Put every number in a file's phone columns on the list. If the file has a reason
or until column, its values override the flags. Entries that cannot be read are
shown, the rest are added, and the exit status is 4. The answer has the import's
id, which dnd undo takes.`,
		Example: `  sluice dnd import opt-outs.csv --reason "hotline, June"
  sluice dnd import customers.csv --when opt_out=Y
  sluice dnd import registry.csv --source registry --sync`,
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
	flags := command.Flags()
	flags.Lookup("phone-column").Usage = "the `COLUMNS` with the numbers, with commas (default: all that are named like phone columns)"
	flags.Var((*singleValue)(&options.When), "when", "list only the rows with `COLUMN=VALUE`, or with one of several values: opt_out=Y,yes")
	flags.StringVar(&options.UntilColumn, "until-column", "", "the `COLUMN` with each row's last day (default: found by its name)")
	flags.StringVar(&options.ReasonColumn, "reason-column", "", "the `COLUMN` with each row's reason (default: found by its name)")
	flags.StringVar(&options.AreaColumn, "area-column", "", "the `COLUMN` with the area code of the numbers that lack one")
	flags.StringVar(&options.IgnoreColumns, "ignore-columns", "", "the `COLUMNS` to pass over, with commas, such as an agent's phone")
	flags.StringVar(&options.Source, "source", "", "the `NAME` of whoever the file comes from")
	flags.BoolVar(&options.Sync, "sync", false, "the file is the source's whole list: end what it listed before and now lacks")
	flags.BoolVar(&options.Confirm, "confirm", false, "let --sync end over a fifth of the source's list, or end any although the file has problems")
	return command
}

// A singleValue is a text flag that must not be repeated, since the last value would silently replace the others.
type singleValue string

func (v *singleValue) String() string { return string(*v) }
func (v *singleValue) Type() string   { return "string" }

func (v *singleValue) Set(text string) error {
	if *v != "" {
		return errors.New("it can be given only once: put commas between the values")
	}
	*v = singleValue(text)
	return nil
}

func (a *app) dndUndoCommand() *cobra.Command {
	var options stream.DNDOptions
	command := &cobra.Command{
		Use:   "undo IMPORT",
		Short: "Take back one import",
		Long: `Take back one import, by the id in its answer or in sluice log. A number stays on the
list if anyone else has listed it. Otherwise the rows that the import withdrew are ok again.`,
		Example: `  sluice dnd undo dnd-17-kqx --reason "the wrong file" --dry-run`,
		Run: a.action(func(ctx context.Context, args []string) error {
			return a.changeList(ctx, a.printUndo, func(client *api.Client) (stream.Tally, error) { return client.UndoDND(ctx, args[0], options) })
		}),
	}
	addDNDFlags(command, &options)
	a.addWithdrawFlags(command, &options.NoWithdraw)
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
