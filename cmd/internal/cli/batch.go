package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

func (a *app) batchCommand() *cobra.Command {
	return group("batch", "List, show, export, deliver and undo batches",
		a.batchListCommand(), a.batchShowCommand(), a.batchExportCommand(), a.batchDeliverCommand(), a.batchUndoCommand())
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
			status, refused := r.Status, 0
			for _, d := range r.Deliveries {
				refused += d.Refused
			}
			if refused > 0 {
				status += fmt.Sprintf(" (%s refused)", count(refused))
			}
			rows = append(rows, []string{r.Batch, cmp.Or(r.Profile, anyProfile), r.Date, status, count(r.Rows), count(r.OK), count(r.Contacts)})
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
	var writing stream.Writing
	command := &cobra.Command{
		Use:     "export ID FILE",
		Short:   "Write a batch's tagged rows to a file, whose extension names the format",
		Example: "  sluice batch export gd-0630 failed.csv --rows failed",
		Args:    takes,
		Run: a.action(func(ctx context.Context, args []string) error {
			return a.exportFile(ctx, args[1], func(client *api.Client, out io.Writer) error {
				return client.Export(ctx, args[0], args[1], rows, writing, out)
			})
		}),
	}
	command.Flags().StringVar(&rows, "rows", "", "`WHICH` rows to write: all (the default), ok, failed, or refused by a database")
	addWritingFlags(command, &writing)
	return command
}

func (a *app) batchDeliverCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "deliver ID",
		Short:   "Go on with a batch's deliveries, after a stop or a failure",
		Example: "  sluice batch deliver gd-0630",
		Args:    takes,
	}
	a.deliverWith(command, (*api.Client).Deliver)
	return command
}

func (a *app) batchUndoCommand() *cobra.Command {
	var contacts string
	command := &cobra.Command{
		Use:   "undo ID",
		Short: "Take back a batch, its contacts and its delivered rows",
		Long: `Take back a batch: its rows leave the state and every table, and its numbers are
free again. Once rows have gone to a sink, people may have been called, so say
--contacts keep or --contacts free. Other batches keep their tags.`,
		Example: "  sluice batch undo gd-0630 --contacts keep",
		Args:    takes,
	}
	command.Flags().StringVar(&contacts, "contacts", "", "`WHAT` becomes of its contacts: free (the default, if nothing was delivered) or keep")
	a.deliverWith(command, func(client *api.Client, ctx context.Context, id string) (stream.Receipt, error) {
		return client.Undo(ctx, id, contacts)
	})
	return command
}

// deliverWith makes command start deliveries, and wait for them.
func (a *app) deliverWith(command *cobra.Command, start func(*api.Client, context.Context, string) (stream.Receipt, error)) {
	var timeout time.Duration
	addTimeoutFlag(command, &timeout)
	command.Flags().StringVar(&a.login, "sink", "", "the `URL` that the batch was run with, for its password")
	command.Run = a.action(func(ctx context.Context, args []string) error {
		ctx, cancel, err := limit(ctx, timeout)
		if err != nil {
			return err
		}
		defer cancel()
		var receipt stream.Receipt
		err = a.call(ctx, func(client *api.Client) (err error) {
			if receipt, err = start(client, ctx, args[0]); err == nil {
				receipt, err = follow(ctx, receipt, client.Await)
			}
			return err
		})
		if receipt.Batch != "" {
			a.printReceipt(receipt)
		}
		return err
	})
}
