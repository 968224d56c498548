package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/stream"
)

type convertFlags struct {
	profile, sender string
	writing         stream.Writing
	shape           shapeFlags
}

func (a *app) convertCommand() *cobra.Command {
	var f convertFlags
	command := &cobra.Command{
		Use:   "convert IN... OUT",
		Short: "Write the rows of some files into one, in any format",
		Long: `Read files as sluice run would, and write their rows into one. The extensions name
the formats. Several files must have the same columns, in any order. Nothing is
audited, and no state folder is needed.`,
		Example: `  sluice convert gd.xlsx sh.csv.gz all.parquet
  sluice convert old.csv new.csv --encoding gb18030 --out-encoding utf-8-bom
  sluice convert list.csv shared.xlsx --drop name --mask phone --decode channel=channels.csv
  hdfs dfs -cat /lists/000000_0 | sluice convert - list.xlsx --columns id,phone,province`,
		Run: a.action(func(ctx context.Context, args []string) error {
			return a.convert(ctx, args[:len(args)-1], args[len(args)-1], f)
		}),
	}
	command.Flags().StringVar(&f.profile, "profile", "", "use the input and rename settings of the profile with this `NAME`")
	command.Flags().StringVar(&f.sender, "sender", "", "use the input and rename settings of the sender with this `NAME`")
	a.addReadingFlags(command)
	f.shape.add(command)
	addWritingFlags(command, &f.writing)
	return command
}

func (a *app) convert(ctx context.Context, paths []string, out string, f convertFlags) error {
	c, err := a.readConfig()
	if err != nil {
		return err
	}
	options := stream.ConvertOptions{FileOptions: a.fileOptions(c.Settings.Limits), Settings: c.Settings}
	if options.Shape, err = f.shape.shape(); err != nil {
		return err
	}
	if f.profile+f.sender != "" {
		_, p, err := c.Settings.WithReading(a.reading).Profile(f.profile)
		if err != nil {
			return err
		}
		options.Sender, options.Country, options.PhoneColumn = p.From(f.sender), p.Phone.Country, p.Phone.Column
	}
	inputs, discard, err := arrivals(ctx, paths, options.Limits)
	if err != nil {
		return err
	}
	defer discard()
	bar := newFileBar("converting", inputs)
	options.Progress = bar.add
	read, err := stream.Convert(ctx, inputs, out, options, f.writing)
	bar.close()
	if err != nil {
		return err
	}
	rows := 0
	for _, file := range read {
		rows += file.Rows
		if file.HeaderLine > 1 {
			notify("%s: its header is on line %d, and what is above is left out", printable(file.File), file.HeaderLine)
		}
	}
	a.print(map[string]any{"file": out, "rows": rows, "inputs": read}, func() { a.printWritten(rows, out) })
	return nil
}
