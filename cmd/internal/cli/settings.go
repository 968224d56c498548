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
	"sluice/sinks"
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

// configure returns the configuration as the flags amend it, with a state folder.
func (a *app) configure() (c config.Config, err error) {
	if _, missing := os.Lstat(defaultConfig); a.configPath == "" && errors.Is(missing, fs.ErrNotExist) {
		c = config.Default()
	} else if c, err = config.Load(cmp.Or(a.configPath, defaultConfig)); err != nil {
		return c, usage("%v", err)
	}
	input := a.reading.input()
	for name, p := range c.Settings.Profiles {
		p.Phone.Country, p.Phone.Column = cmp.Or(a.reading.country, p.Phone.Country), cmp.Or(a.reading.phoneColumn, p.Phone.Column)
		p.Input.Delimiter, p.Input.Encoding = cmp.Or(input.Delimiter, p.Input.Delimiter), cmp.Or(input.Encoding, p.Input.Encoding)
		c.Settings.Profiles[name] = p
	}
	c.Settings.Login = sinks.ResolveURL(".", a.login)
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
