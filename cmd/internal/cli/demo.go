package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/cmd/internal/demo"
	"sluice/stream"
)

func (a *app) demoCommand() *cobra.Command {
	var o demo.Options
	var serve, cluster bool
	var command *cobra.Command
	command = &cobra.Command{
		Use:   "demo",
		Short: "Watch made-up lists go through Kafka, the audit and a paced load, with nothing installed",
		Long: `Start the service on a built-in broker and SQLite, and push two large batches that
overlap and some small ones. Then play a survey month with a late province and a top-up.
The demo uses its own folder, and keeps it for you to look at.
With --serve it adds three weeks of earlier batches, and keeps the web console open until you stop it.

With --cluster it runs three nodes instead, stops the leader during a load, and deletes its folder.
It then checks that nothing was lost. If a check fails, the exit status is 1.`,
		Example: "  sluice demo\n  sluice demo --serve\n  sluice demo --cluster",
		Run: a.action(func(ctx context.Context, _ []string) error {
			switch {
			case o.Listen != "" && !serve:
				return usage("--listen is the console's address: add --serve, or leave it out")
			case o.Listen == api.NoListen:
				return usage("--serve needs an address: write --listen as HOST:PORT, or leave it out")
			case serve:
				o.Listen = cmp.Or(o.Listen, api.DefaultListen)
			}
			if cluster && !command.Flags().Changed("rows") {
				o.Rows = 100_000
			}
			return a.demo(ctx, o, cluster)
		}),
	}
	command.Flags().BoolVar(&serve, "serve", false, "open the web console, and keep running until Ctrl-C")
	command.Flags().BoolVar(&cluster, "cluster", false, "run three nodes, and lose the leader during a load")
	command.Flags().StringVar(&o.Listen, "listen", "", "the console's `ADDR` (default "+api.DefaultListen+")")
	command.Flags().IntVar(&o.Rows, "rows", 1_000_000, "`N` rows in each large batch, or 100000 with --cluster")
	command.Flags().StringVar(&o.Folder, "folder", "", "a new `FOLDER` for its files (default: a temporary one)")
	return command
}

func (a *app) demo(ctx context.Context, o demo.Options, cluster bool) (err error) {
	switch {
	case cluster && (o.Rows < 1000 || o.Rows > 1_000_000):
		return usage("--rows is %d: with --cluster it must be from 1,000 to 1,000,000, because the built-in broker keeps the loaded rows in memory", o.Rows)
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
	o.Now, o.Audited, o.Sink = a.now, logAudit, logLanes
	o.Step = func(text string) { fmt.Fprintln(os.Stderr, text) }
	if cluster {
		return a.demoCluster(ctx, o)
	}
	o.Opened, o.Delivered = a.printConsole, remindOfConsole
	result, err := demo.Run(ctx, o)
	if err != nil {
		return err
	}
	if o.Listen != "" {
		fmt.Fprintf(os.Stderr, "\nStopped. Remove %s when you are done.\n", o.Folder)
		return nil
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
	a.printMonth(result.Month)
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
  %[1]s batch top-up %[6]s
  %[1]s quota
  %[1]s run YOUR-LIST.csv --profile own --dry-run

The loaded rows are in the view calls_ready of crm.db, beside that configuration. Remove the folder when you are done.
`, self, result.Config, result.Number, result.Receipts[1].Batch, result.Receipts[2].Batch, result.Month.Open)
	return nil
}

func (a *app) printMonth(m demo.Month) {
	a.printf("\n")
	a.printExpected(m.Expected)
	a.printf("\n")
	a.printQuota(m.Quota)
	a.printf("\n")
	a.printChecks(m.Checks)
}

// printConsole flushes at once, because the user is waiting to sign in.
func (a *app) printConsole(c demo.Console) {
	a.print(c, func() { a.printf("%s", signInText(c)) })
	a.flush()
}

// remindOfConsole repeats the sign-in text, which may have scrolled away.
func remindOfConsole(c demo.Console) {
	fmt.Fprintf(os.Stderr, "The lists are delivered, and the service keeps running until Ctrl-C.\n%s", signInText(c))
}

func signInText(c demo.Console) string {
	return fmt.Sprintf("%sThere you can approve the held batch %s, top up %s, look up %s, or drop in %s\n\n", tokensText(c), c.Held, c.Open, c.Number, c.List)
}

func tokensText(c demo.Console) string {
	return fmt.Sprintf(`
Open %s and sign in with a token:
  operator   %s
  read-only  %s
`, c.URL, c.Token, c.ReadToken)
}

func logAudit(r stream.Receipt, seconds float64) {
	fmt.Fprintf(os.Stderr, "  audited %-9s %9s rows in %.2f s: %s ok, %s surveyed too recently, %s opted out, %s duplicates\n",
		r.Batch, count(r.Rows), seconds, count(r.OK), count(r.Tags["recent"]), count(r.Tags["dnd"]), count(r.Tags["duplicate"]))
}

func logLanes(s stream.SinkStatus, rate int) {
	lanes := map[string]string{}
	for _, d := range s.Deliveries {
		done, rows := rowsDone(d.Delivery)
		text := fmt.Sprintf(" %s %d%%", d.Batch, 100*done/max(rows, 1))
		if d.Waiting != "" {
			text = " " + d.Batch + " waits"
		}
		lanes[d.Lane] += text
	}
	fmt.Fprintf(os.Stderr, "  %7s of %s rows/s | serial lane:%-28s | parallel lane:%s\n", count(rate), count(s.RowsPerSecond), lanes["serial"], lanes["parallel"])
}
