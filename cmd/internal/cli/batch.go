package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

func (a *app) batchCommand() *cobra.Command {
	return group("batch", "List, show, export, approve, top up, deliver, replace and undo batches",
		a.batchListCommand(), a.batchShowCommand(), a.batchRulesCommand(), a.batchExportCommand(), a.batchApproveCommand(),
		a.batchTopUpCommand(), a.batchDeliverCommand(), a.batchReplaceCommand(), a.batchUndoCommand())
}

func (a *app) batchListCommand() *cobra.Command {
	var search stream.BatchSearch
	command := &cobra.Command{
		Use:   "list",
		Short: "List the batches, in the order of their commits",
		Run: a.action(func(ctx context.Context, _ []string) error {
			printBatches := func(receipts []stream.Receipt) {
				if len(receipts) == 0 && search.Find+search.Status != "" && !a.json {
					notify("no batch matches")
					return
				}
				a.printBatches(receipts)
			}
			return show(ctx, a, printBatches, func(client *api.Client) ([]stream.Receipt, error) { return client.SearchBatches(ctx, search) })
		}),
	}
	flags := command.Flags()
	flags.IntVar(&search.Last, "last", 0, "only the latest `N` (default: all)")
	flags.StringVar(&search.Find, "find", "", "only those with all these `WORDS` in their id, profile, sender, date or file name")
	flags.StringVar(&search.Status, "status", "", "only those with one of these `STATUSES`: held, delivering, done, failed, undone or discarded")
	return command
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
			switch {
			case r.Replacement:
				status += " (a replacement)"
			case r.Discarded:
				status += " (discarded)"
			case isRefusedWhole(r):
				status += " (a target refused every row)"
			case refused > 0:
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
		Run: a.action(func(ctx context.Context, args []string) error {
			var summary *stream.Report
			return show(ctx, a, func(r stream.Receipt) { a.printBatch(r, summary) }, func(client *api.Client) (stream.Receipt, error) {
				receipt, err := client.Receipt(ctx, args[0])
				summary = receipt.Report
				if summary != nil && len(summary.By) > 1 && !a.json {
					summary, err = client.Report(ctx, stream.ReportOptions{By: summary.By[:1], Batches: args})
				}
				return receipt, err
			})
		}),
	}
}

// printBatch prints a receipt and its summary. summary is the roll-up by its first column, or nil.
func (a *app) printBatch(r stream.Receipt, summary *stream.Report) {
	a.printReceipt(r)
	if a.json {
		return
	}
	if summary != nil {
		a.printf("\n")
		a.printReport(summary)
	}
	if r.HeldReplacement != nil {
		a.printf("\nA replacement waits for a decision:\n\n")
		a.printReceipt(*r.HeldReplacement)
	}
}

func (a *app) batchRulesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "rules ID",
		Short: "Print a batch's profile, as it was at the time of the audit",
		Run: a.action(func(ctx context.Context, args []string) error {
			return show(ctx, a, func(r stream.BatchRules) {
				a.print(r, func() {
					text, _ := json.MarshalIndent(r, "", "  ") // it came as JSON
					a.printf("%s\n", text)
				})
			}, func(client *api.Client) (stream.BatchRules, error) { return client.Rules(ctx, args[0]) })
		}),
	}
}

func (a *app) batchApproveCommand() *cobra.Command {
	var options stream.ApproveOptions
	command := &cobra.Command{
		Use:   "approve ID",
		Short: "Release a batch that is held",
		Long: `Audit a held batch again, with its original rules and the current DND list and
contacts. Then record its contacts, and deliver it.`,
		Example: "  sluice batch approve gd-0630",
	}
	command.Flags().StringVar(&options.Date, "date", "", "the first calling day, as `YYYY-MM-DD` (default: the batch's own date if it was given one, else today)")
	command.Flags().StringVar(&options.Contacts, "contacts", "", "for a replacement, `WHAT` becomes of the old version's contacts: free or keep")
	a.deliverWith(command, func(client *api.Client, ctx context.Context, id string) (stream.Receipt, error) {
		return client.Approve(ctx, id, options)
	})
	return command
}

func (a *app) batchExportCommand() *cobra.Command {
	var rows string
	var writing stream.Writing
	command := &cobra.Command{
		Use:     "export ID FILE",
		Short:   "Write a batch's tagged rows to a file, whose extension names the format",
		Example: "  sluice batch export gd-0630 failed.csv --rows failed",
		Run: a.action(func(ctx context.Context, args []string) error {
			return a.exportFile(ctx, args[1], func(client *api.Client, out io.Writer) error {
				return client.Export(ctx, args[0], args[1], rows, writing, out)
			})
		}),
	}
	command.Flags().StringVar(&rows, "rows", "", "`WHICH` rows to write: all (the default), ok, failed, unsampled, or refused by a database")
	addWritingFlags(command, &writing)
	return command
}

func (a *app) batchDeliverCommand() *cobra.Command {
	var options stream.DeliverOptions
	command := &cobra.Command{
		Use:     "deliver ID",
		Short:   "Resume a batch's deliveries after a stop or a failure",
		Example: "  sluice batch deliver gd-0630",
	}
	command.Flags().BoolVar(&options.Again, "again", false, "remove the batch's rows from the targets and load them again, for example after a database has lost some. The dialler sees them as new")
	a.deliverWith(command, func(client *api.Client, ctx context.Context, id string) (stream.Receipt, error) {
		return client.Deliver(ctx, id, options)
	})
	return command
}

func (a *app) batchUndoCommand() *cobra.Command {
	var contacts string
	command := &cobra.Command{
		Use:   "undo ID",
		Short: "Take back a batch, its contacts and its delivered rows",
		Long: `Take back a batch: its rows leave the state and every table, and its numbers are
free again. Once rows have gone to a sink, people may have been called, so say
--contacts keep or --contacts free. Other batches keep their tags.

A held batch is discarded. If a replacement is held, only the replacement is discarded.`,
		Example: "  sluice batch undo gd-0630 --contacts keep",
	}
	command.Flags().StringVar(&contacts, "contacts", "", "`WHAT` becomes of its contacts: free (the default, if nothing was delivered) or keep")
	a.deliverWith(command, func(client *api.Client, ctx context.Context, id string) (stream.Receipt, error) {
		return client.Undo(ctx, id, contacts)
	})
	return command
}

// deliverWith makes command start deliveries, and wait for them.
func (a *app) deliverWith(command *cobra.Command, start func(*api.Client, context.Context, string) (stream.Receipt, error)) {
	a.addTimeoutFlag(command)
	a.addLoginFlag(command)
	command.Run = a.action(func(ctx context.Context, args []string) error {
		var receipt stream.Receipt
		err := a.call(ctx, func(client *api.Client) (err error) {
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
