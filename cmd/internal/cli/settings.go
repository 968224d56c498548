package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/config"
	"sluice/stream"
)

const defaultConfig = "sluice.yaml"

func (a *app) addCountryFlag(command *cobra.Command) {
	command.Flags().StringVar(&a.reading.Country, "country", "", "the country of numbers that name none, as a `CODE` such as CN")
}

// addReadingFlags adds those that override the configuration on how numbers and files are read.
func (a *app) addReadingFlags(command *cobra.Command) {
	a.addCountryFlag(command)
	flags, r := command.Flags(), &a.reading
	flags.StringVar(&r.PhoneColumn, "phone-column", "", "the `COLUMN` with the numbers (default: found by its name)")
	flags.StringVar(&r.Format, "format", "", "the input's `FORMAT`: parquet, csv, hive, xlsx, json or arrow (default: by its extension)")
	flags.StringVar(&r.Encoding, "encoding", "", "the `NAME` of a text file's encoding, such as gb18030 (default utf-8)")
	flags.StringVar(&r.Delimiter, "delimiter", "", "the `TEXT` between a text file's cells, such as tab or '\\001' (default: found from the header)")
	flags.StringVar(&r.LineEnd, "line-end", "", "the `TEXT` after each row (default: a line break)")
	flags.StringVar(&r.Escape, "escape", "", "the `MARK` before a quote inside quotes, such as Spark's '\\' (default: a second quote)")
	flags.StringVar(&r.Columns, "columns", "", "the `NAMES` of the columns, with commas, if the file has no header")
	flags.StringVar(&r.Sheet, "sheet", "", "the `NAME` of a workbook's sheet (default: the one with a table)")
	flags.StringVar(&r.DateOrder, "date-order", "", "the `ORDER` in dates such as 03/04/2026: dmy, mdy or ymd (default: they are refused)")
}

func addWritingFlags(command *cobra.Command, w *stream.Writing) {
	flags := command.Flags()
	flags.StringVar(&w.Format, "out-format", "", "the output's `FORMAT`: parquet, csv, tsv, hive, xlsx, json, jsonl, arrow or arrows (default: by its extension)")
	flags.StringVar(&w.Encoding, "out-encoding", "", "the `NAME` of its encoding, such as gb18030, or utf-8-bom for Excel (default utf-8)")
	flags.StringVar(&w.Delimiter, "out-delimiter", "", "the `TEXT` between its cells")
	flags.StringVar(&w.LineEnd, "out-line-end", "", "the `TEXT` after each of its rows, such as '\\r\\n'")
	flags.BoolVar(&w.Raw, "raw", false, "write CSV for machines, in which cells that look like formulas are not escaped")
}

func (a *app) readConfig() (c config.Config, err error) {
	if _, missing := os.Lstat(defaultConfig); a.configPath == "" && errors.Is(missing, fs.ErrNotExist) {
		c = config.Default()
	} else if c, err = config.Load(cmp.Or(a.configPath, defaultConfig)); err != nil {
		return c, usage("%v", err)
	}
	c.Settings.HashKey = cmp.Or(c.Settings.HashKey, os.Getenv("SLUICE_HASH_KEY"))
	return c, nil
}

// configure returns the configuration as the flags amend it, with a state folder.
func (a *app) configure() (c config.Config, err error) {
	if c, err = a.readConfig(); err != nil {
		return c, err
	}
	c.Settings = c.Settings.WithReading(a.reading)
	c.Settings.Login = c.ResolveSink(".", a.login)
	if c.State = cmp.Or(a.statePath, c.State); c.State == "" {
		if c.State, err = defaultState(); err != nil {
			return c, usage("there is no data folder to keep the state in (%v): name one with --state", err)
		}
	}
	return c, c.Settings.Validate()
}

// defaultState never depends on the working directory, where a stray cron job would find an empty DND list.
func defaultState() (string, error) {
	data, err := os.Getenv("XDG_DATA_HOME"), error(nil)
	switch {
	case filepath.IsAbs(data):
	case runtime.GOOS == "windows":
		data, err = os.UserCacheDir() // %LocalAppData%, which does not roam
	case runtime.GOOS == "darwin":
		data, err = os.UserConfigDir() // Application Support
	default:
		data, err = os.UserHomeDir()
		data = filepath.Join(data, ".local", "share")
	}
	return filepath.Join(data, "sluice"), err
}
