package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/sinks"
	"sluice/stream"
)

const defaultWorkers = 4

func (a *app) extractCommand() *cobra.Command {
	var options stream.ExtractOptions
	var shape shapeFlags
	var writing stream.Writing
	var out string
	command := &cobra.Command{
		Use:   "extract URL...",
		Short: "Write a table or a query of some databases into one file",
		Long: `Read a consistent snapshot of a table in parallel, with exact types. Several URLs, or a
pattern of tables, give one result. You can give a sink's name in place of a URL. Nothing is
written to the databases, and no state folder is needed.`,
		Example: `  sluice extract "$CRM_URL" --table customers --out customers.parquet
  sluice extract "$GD" "$SH" --table 'orders_*' --where "paid = 1" --shard-column shard --out orders.csv.gz
  sluice extract crm --query "select id, phone from customers" --mask phone --out sample.xlsx`,
		Run: a.action(func(ctx context.Context, urls []string) (err error) {
			if options.Shape, err = shape.shape(); err != nil {
				return err
			}
			return a.extract(ctx, urls, options, out, writing)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&options.Table, "table", "", "the `TABLE` or view, as TABLE or SCHEMA.TABLE, or a pattern of tables with * ? and [0-9]")
	flags.StringSliceVar(&options.Columns, "columns", nil, "read only these `COLUMNS`")
	flags.StringVar(&out, "out", "", "the `FILE` to write, whose extension names the format")
	addSelectionFlags(command, &options.Selection)
	a.addTimeoutFlag(command)
	shape.add(command)
	addWritingFlags(command, &writing)
	return command
}

func addSelectionFlags(command *cobra.Command, s *sinks.Selection) {
	flags := command.Flags()
	flags.StringVar(&s.Where, "where", "", "from a database, read only the rows that meet this `SQL` condition")
	flags.StringVar(&s.Query, "query", "", "read the result of this `SELECT` in place of a table, on one connection")
	flags.StringVar(&s.ShardColumn, "shard-column", "", "add a `COLUMN` that names each row's database or table")
	flags.IntVar(&s.Workers, "workers", defaultWorkers, "read each database on `N` connections")
	flags.IntVar(&s.RowsPerSecond, "rows-per-second", 0, "read at most `N` rows a second from each database (default: no cap)")
}

func (a *app) extract(ctx context.Context, urls []string, options stream.ExtractOptions, out string, writing stream.Writing) error {
	if out == "" {
		return usage("name the file to write, with --out")
	}
	c, err := a.readConfig()
	if err != nil {
		return err
	}
	bar := newRowBar("extracting")
	options.From, options.Progress = urls, bar.add
	rows, err := stream.Extract(ctx, c.Settings, options, out, writing)
	bar.close()
	if err == nil {
		a.print(map[string]any{"file": out, "rows": rows}, func() { a.printWritten(rows, out) })
	}
	return err
}
