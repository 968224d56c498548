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

// readingFlags say how numbers and files are read. They override the configuration.
type readingFlags struct {
	country, phoneColumn, encoding, delimiter string
}

func (a *app) addCountryFlag(command *cobra.Command) {
	command.Flags().StringVar(&a.reading.country, "country", "", "the country of numbers that name none, as a `CODE` such as CN")
}

func (a *app) addReadingFlags(command *cobra.Command) {
	a.addCountryFlag(command)
	flags := command.Flags()
	flags.StringVar(&a.reading.phoneColumn, "phone-column", "", "the `COLUMN` with the numbers (default: found by its name)")
	flags.StringVar(&a.reading.encoding, "encoding", "", "the `NAME` of a text file's encoding, such as gb18030 (default utf-8)")
	flags.StringVar(&a.reading.delimiter, "delimiter", "", "the `TEXT` between a text file's cells, or tab (default: found from the header)")
}

func (r readingFlags) input() stream.Input {
	if r.delimiter == "tab" || r.delimiter == `\t` { // a real one is hard to type in a shell
		r.delimiter = "\t"
	}
	return stream.Input{Delimiter: r.delimiter, Encoding: r.encoding}
}

func (r readingFlags) reading() stream.Reading {
	return stream.Reading{Country: r.country, PhoneColumn: r.phoneColumn, Encoding: r.encoding, Delimiter: r.input().Delimiter}
}

func (a *app) readConfig() (c config.Config, err error) {
	if _, missing := os.Lstat(defaultConfig); a.configPath == "" && errors.Is(missing, fs.ErrNotExist) {
		return config.Default(), nil
	} else if c, err = config.Load(cmp.Or(a.configPath, defaultConfig)); err != nil {
		return c, usage("%v", err)
	}
	return c, nil
}

// configure returns the configuration as the flags amend it, with a state folder.
func (a *app) configure() (c config.Config, err error) {
	if c, err = a.readConfig(); err != nil {
		return c, err
	}
	c.Settings = c.Settings.Amend(a.reading.reading())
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
