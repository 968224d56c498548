package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/demo"
	"sluice/stream"
)

func (a *app) demoCommand() *cobra.Command {
	var o demo.Options
	command := &cobra.Command{
		Use:   "demo",
		Short: "Watch made-up lists go through Kafka, the audit and a paced load, with nothing installed",
		Long: `Start the service on a built-in broker and SQLite, and push two large batches that
overlap and some small ones. It uses a folder of its own, and leaves that for you to look at.`,
		Args: takes,
		Run:  a.action(func(ctx context.Context, _ []string) error { return a.demo(ctx, o) }),
	}
	command.Flags().IntVar(&o.Rows, "rows", 1_000_000, "`N` rows in each large batch")
	command.Flags().StringVar(&o.Folder, "folder", "", "a new `FOLDER` for its files (default: a temporary one)")
	return command
}

func (a *app) demo(ctx context.Context, o demo.Options) (err error) {
	switch {
	case o.Rows < 1000 || o.Rows > 10_000_000:
		return usage("--rows is %d: it must be from 1,000 to 10,000,000", o.Rows)
	case o.Folder == "":
		o.Folder, err = os.MkdirTemp("", "sluice-demo-")
	default:
		err = os.Mkdir(o.Folder, 0o700)
	}
	if err != nil {
		return usage("the demo needs a new folder: %v", err)
	}
	o.Now, o.Audited, o.Sink = a.now, tellAudit, tellLanes
	o.Step = func(text string) { fmt.Fprintln(os.Stderr, text) }
	result, err := demo.Run(ctx, o)
	if err != nil {
		return err
	}
	if a.json {
		a.printBatches(result.Receipts)
		return nil
	}
	for _, r := range result.Receipts[:2] {
		a.printf("\n")
		a.printReceipt(r)
	}
	a.printf("\n")
	a.printBatches(result.Receipts)
	self := "sluice"
	if program := filepath.ToSlash(os.Args[0]); strings.Contains(program, "/go-build") {
		self = "go run ./cmd/sluice"
	}
	a.printf(`
Try next:
  export SLUICE_CONFIG=%[2]q
  %[1]s explain %[3]s
  %[1]s batch export %[4]s failed.csv --rows failed
  %[1]s batch undo %[5]s --contacts free
  %[1]s run YOUR-LIST.csv --profile own --dry-run

The loaded rows are in the view calls_ready of crm.db, beside that configuration. Remove the folder when you are done.
`, self, result.Config, result.Number, result.Receipts[1].Batch, result.Receipts[2].Batch)
	return nil
}

func tellAudit(r stream.Receipt, seconds float64) {
	fmt.Fprintf(os.Stderr, "  audited %-9s %9s rows in %.2f s: %s ok, %s surveyed too recently, %s opted out, %s duplicates\n",
		r.Batch, count(r.Rows), seconds, count(r.OK), count(r.Tags["recent"]), count(r.Tags["dnd"]), count(r.Tags["duplicate"]))
}

func tellLanes(s stream.SinkStatus, rate int) {
	lanes := map[string]string{}
	for _, d := range s.Deliveries {
		done, rows := share(d.Delivery)
		text := fmt.Sprintf(" %s %d%%", d.Batch, 100*done/max(rows, 1))
		if d.Waiting != "" {
			text = " " + d.Batch + " waits"
		}
		lanes[d.Lane] += text
	}
	fmt.Fprintf(os.Stderr, "  %7s of %s rows/s | serial lane:%-28s | parallel lane:%s\n", count(rate), count(s.RowsPerSecond), lanes["serial"], lanes["parallel"])
}
