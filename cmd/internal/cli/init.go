package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/config"
	"sluice/stream"
)

func (a *app) initCommand() *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use:     "init FILE",
		Short:   "Show what is in a list, and write a configuration that reads it",
		Long:    "Read a list, show its format and its columns, and write a commented " + defaultConfig + ", or --config, for lists like it.",
		Example: "  sluice init june.xlsx\n  sluice init june.csv --encoding gb18030 --country CN",
		Run:     a.action(func(ctx context.Context, args []string) error { return a.initialise(ctx, args[0], force) }),
	}
	command.Flags().BoolVar(&force, "force", false, "overwrite an existing configuration")
	a.addReadingFlags(command)
	return command
}

func (a *app) initialise(ctx context.Context, path string, force bool) error {
	options, configPath := a.fileOptions(stream.DefaultSettings().Limits), cmp.Or(a.configPath, defaultConfig)
	inputs, discard, err := arrivals(ctx, []string{path}, options.Limits)
	if err != nil {
		return err
	}
	defer discard()
	found, err := stream.Inspect(ctx, inputs[0], options)
	if err != nil {
		return err
	}
	a.print(found, func() { a.printInspection(found) })
	if _, err := os.Lstat(configPath); err == nil && !force {
		a.flush()
		return usage("%s is there already, and stays as it is: pass --force, or another --config", configPath)
	}
	out, err := stream.CreateOutput(configPath)
	if err != nil {
		return err
	}
	defer out.Discard()
	if err := config.WriteStarter(out, found, options.Input); err != nil {
		return err
	}
	if err = out.Publish(); err == nil && !a.json {
		try := "sluice run " + strconv.Quote(path) + " --dry-run"
		if configPath != defaultConfig {
			try += " --config " + strconv.Quote(configPath)
		}
		a.printf("\nwrote %s. Read it, and then try: %s\n", printable(configPath), try)
	}
	return err
}

func (a *app) printInspection(x stream.Inspection) {
	rows := [][]string{{"file", printable(x.File)}, {"format", string(x.Format)}}
	addIf := func(applies bool, row ...string) {
		if applies {
			rows = append(rows, row)
		}
	}
	addIf(x.Packing != "", "compression", x.Packing)
	addIf(x.Sheet != "", "sheet", printable(x.Sheet))
	addIf(x.Delimiter != "", "delimiter", strconv.Quote(x.Delimiter))
	addIf(x.HeaderLine != 0, "header", fmt.Sprint("line ", x.HeaderLine))
	addIf(x.Headerless, "header", "none, so the names are made up")
	a.printTable("<<", append(rows, []string{"rows", count(x.Rows)}, []string{"country", x.Country}))
	rows = [][]string{{}, {"COLUMN", "TYPE", "EXAMPLE", "TAKEN FOR"}}
	roles := map[string]string{x.Province: "the province", x.AreaCode: "the area code", x.Phone: fmt.Sprintf("the phone: %s of the first %s are usable", count(x.Usable), count(x.Sampled))}
	for _, c := range x.Columns {
		rows = append(rows, []string{printable(c.Name), c.Type, printable(c.Example), roles[c.Name]})
	}
	a.printTable("<<<<", rows)
}
