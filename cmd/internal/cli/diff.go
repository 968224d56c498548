package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/stream"
)

func (a *app) diffCommand() *cobra.Command {
	var options stream.DiffOptions
	var writing stream.Writing
	var out string
	command := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Write the rows that were inserted, updated and deleted between two snapshots",
		Long: `Compare two files of any format value by value, in any order of rows and columns. The
result has the same columns, plus one named change. The folder of --out may need enough
free space for both files, uncompressed.`,
		Example: `  sluice diff may.parquet june.parquet --key id --out changes.csv
  sluice diff may.parquet june.parquet --key shop,order --only insert,update --out list.parquet`,
		Run: a.action(func(ctx context.Context, paths []string) error { return a.diff(ctx, paths, out, options, writing) }),
	}
	flags := command.Flags()
	flags.StringSliceVar(&options.Key, "key", nil, "the `COLUMNS` that identify a row")
	flags.StringVar(&out, "out", "", "the `FILE` to write, whose extension names the format")
	flags.StringSliceVar(&options.Only, "only", nil, "write only these `CHANGES`: insert, update, delete (default: all three)")
	flags.StringVar(&options.ChangeColumn, "change-column", "", "the `NAME` of the column that is added (default change)")
	a.addReadingFlags(command)
	addWritingFlags(command, &writing)
	return command
}

func (a *app) diff(ctx context.Context, paths []string, out string, options stream.DiffOptions, writing stream.Writing) error {
	if out == "" {
		return usage("name the file to write, with --out")
	}
	c, err := a.readConfig()
	if err != nil {
		return err
	}
	inputs, discard, err := arrivals(ctx, paths, c.Settings.Limits)
	if err != nil {
		return err
	}
	defer discard()
	options.FileOptions = a.fileOptions(c.Settings.Limits)
	d, err := stream.Diff(ctx, [2]stream.Arrival(inputs), out, options, writing)
	if err != nil {
		return err
	}
	a.print(struct {
		File string `json:"file"`
		stream.Difference
	}{out, d}, func() {
		a.printTable("<>", [][]string{{"inserted", count(d.Inserted)}, {"updated", count(d.Updated)}, {"deleted", count(d.Deleted)}, {"unchanged", count(d.Unchanged)}})
		a.printf("\n")
		a.printWritten(d.Rows, out)
	})
	return nil
}
