package cli

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

func (a *app) batchCommand() *cobra.Command {
	return group("batch", "List, show, export and undo batches", a.batchListCommand(), a.batchShowCommand(), a.batchExportCommand(), a.batchUndoCommand())
}

func (a *app) batchListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the batches, in the order of their commits",
		Args:  takes,
		Run: a.action(func(ctx context.Context, _ []string) error {
			return show(ctx, a, a.printBatches, func(client *api.Client) ([]stream.Receipt, error) { return client.Receipts(ctx) })
		}),
	}
}

func (a *app) printBatches(receipts []stream.Receipt) {
	switch {
	case a.json:
		for _, receipt := range receipts {
			a.printReceipt(receipt)
		}
	case len(receipts) == 0:
		notify("there are no batches yet")
	default:
		rows := [][]string{{"BATCH", "PROFILE", "DATE", "STATUS", "ROWS", "OK", "CONTACTS"}}
		for _, r := range receipts {
			rows = append(rows, []string{r.Batch, cmp.Or(r.Profile, anyProfile), r.Date, r.Status, count(r.Rows), count(r.OK), count(r.Contacts)})
		}
		a.printTable("<<<<>>>", rows)
	}
}

func (a *app) batchShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "show ID",
		Short:   "Print a batch's receipt",
		Example: "  sluice batch show gd-0630 --json",
		Args:    takes,
		Run: a.action(func(ctx context.Context, args []string) error {
			return show(ctx, a, a.printReceipt, func(client *api.Client) (stream.Receipt, error) { return client.Receipt(ctx, args[0]) })
		}),
	}
}

func (a *app) batchExportCommand() *cobra.Command {
	var rows string
	command := &cobra.Command{
		Use:     "export ID FILE",
		Short:   "Write a batch's tagged rows to a .parquet or .csv file",
		Example: "  sluice batch export gd-0630 failed.csv --rows failed",
		Args:    takes,
		Run: a.action(func(ctx context.Context, args []string) error {
			return a.exportFile(ctx, args[1], func(client *api.Client, out io.Writer) error { return client.Export(ctx, args[0], args[1], rows, out) })
		}),
	}
	command.Flags().StringVar(&rows, "rows", "", "`WHICH` rows to write: all (the default), ok or failed")
	return command
}

func (a *app) batchUndoCommand() *cobra.Command {
	var contacts string
	command := &cobra.Command{
		Use:   "undo ID",
		Short: "Take back a batch and its contacts",
		Long: `Take back a batch: its stored rows go, and its numbers are free again. If some
may have been called already, pass --contacts keep. Other batches keep their tags.`,
		Example: "  sluice batch undo gd-0630",
		Args:    takes,
		Run: a.action(func(ctx context.Context, args []string) error {
			return show(ctx, a, a.printReceipt, func(client *api.Client) (stream.Receipt, error) { return client.Undo(ctx, args[0], contacts) })
		}),
	}
	command.Flags().StringVar(&contacts, "contacts", "", "`WHAT` becomes of its contacts: free (the default) or keep")
	return command
}
