package cli

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

func (a *app) reportCommand() *cobra.Command {
	var options stream.ReportOptions
	var path string
	var writing stream.Writing
	command := &cobra.Command{
		Use:   "report",
		Short: "Sum up rows, tags, metrics and outcomes over any dates, profiles and columns",
		Long: `Add up the roll-ups that were stored with the audits. No batch is read again. Held and
undone batches are left out, unless --batch names them.

Once results are imported, CONTACTED, FREE, DEAD and OPTED OUT count the outcomes contacted,
free, invalid and dnd. CONTACT RATE is the share of contacted and dnd among those.`,
		Example: `  sluice report --by province --from 2026-06-01 --to 2026-06-30
  sluice report --by month,profile --out quarter.xlsx`,
		Run: a.action(func(ctx context.Context, _ []string) error {
			if _, err := writing.For(cmp.Or(path, "report.csv")); err != nil {
				return err
			}
			var report *stream.Report
			err := a.call(ctx, func(client *api.Client) (err error) {
				report, err = client.Report(ctx, options)
				return err
			})
			if err != nil {
				return err
			}
			return a.writeReport(report, path, writing)
		}),
	}
	flags := command.Flags()
	flags.StringSliceVar(&options.By, "by", nil, "the `COLUMNS` to group by: batch, profile (the default), sender, date, month, or those of report.by")
	flags.StringVar(&options.From, "from", "", "the first batch date, as `YYYY-MM-DD`")
	flags.StringVar(&options.To, "to", "", "the last batch date, as `YYYY-MM-DD`")
	flags.StringSliceVar(&options.Profiles, "profile", nil, "only the profiles with these `NAMES`")
	flags.StringSliceVar(&options.Batches, "batch", nil, "only the batches with these `IDS`")
	flags.StringVar(&path, "out", "", "write it to this `FILE`, whose extension names the format. With --out-format alone, it goes to standard output")
	addWritingFlags(command, &writing)
	return command
}

func (a *app) writeReport(report *stream.Report, path string, writing stream.Writing) error {
	switch {
	case path != "":
		return a.writeFile(path, stream.CreateOutput, func(out io.Writer) error { return report.Write(path, writing, out) })
	case writing != stream.Writing{}:
		return report.Write("report.csv", writing, a.out)
	case len(report.Groups) == 0 && !a.json:
		notify("no batch with rows matches these filters")
	default:
		a.print(report, func() { a.printReport(report) })
	}
	return nil
}

func (a *app) printReport(r *stream.Report) {
	var header []string
	for _, name := range slices.Concat(r.By, []string{"batches", "rows", "ok"}, r.Tags, r.Metrics) {
		header = append(header, printable(strings.ToUpper(name)))
	}
	if r.Total.Outcomes != nil {
		header = append(header, outcomeHeader...)
	}
	line := func(g stream.Group, cells ...string) []string {
		cells = append(cells, count(g.Batches), count(g.Rows), count(g.OK))
		for _, tag := range r.Tags {
			cells = append(cells, count(g.Tags[tag]))
		}
		for _, name := range r.Metrics {
			figure := formatMetric(g.Metrics[name])
			if slices.Contains(g.Estimated, name) {
				figure = "~" + figure
			}
			cells = append(cells, figure)
		}
		if r.Total.Outcomes != nil {
			cells = append(cells, outcomeCells(g.Outcomes)...)
		}
		return cells
	}
	rows := [][]string{header}
	for _, g := range r.Groups {
		var names []string
		for _, column := range r.By {
			names = append(names, printable(cmp.Or(g.Values[column], "(blank)")))
		}
		rows = append(rows, line(g, names...))
	}
	if len(r.Groups) > 1 {
		rows = append(rows, line(r.Total, append([]string{"total"}, make([]string, len(r.By)-1)...)...))
	}
	a.printTable(strings.Repeat("<", len(r.By))+strings.Repeat(">", len(header)-len(r.By)), rows)
	if r.Total.Estimated != nil {
		a.printf("\n~ marks an estimate, which is within 2%%\n")
	}
}

// formatMetric rounds to four places. JSON and files have them all.
func formatMetric(value *float64) string {
	if value == nil {
		return "-"
	}
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(*value, 'f', 4, 64), "0"), ".")
}
