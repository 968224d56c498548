package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"sluice/cmd/internal/config"
)

const defaultConfig = "sluice.yaml"

func (a *app) readConfig() (c config.Config, err error) {
	if _, missing := os.Lstat(defaultConfig); a.configPath == "" && errors.Is(missing, fs.ErrNotExist) {
		c = config.Default()
	} else if c, err = config.Load(cmp.Or(a.configPath, defaultConfig)); err != nil {
		return c, usage("%v", err)
	}
	c.Settings.HashKey = cmp.Or(c.Settings.HashKey, os.Getenv("SLUICE_HASH_KEY"))
	return c, nil
}

// configure returns the configuration with the flags applied, and with a state folder.
func (a *app) configure() (c config.Config, err error) {
	if c, err = a.readConfig(); err != nil {
		return c, err
	}
	c.Settings = c.Settings.WithReading(a.reading)
	c.Settings.Login = c.ResolveSink(".", a.login)
	c.State = cmp.Or(a.statePath, c.State)
	if c.State == "" {
		if c.State, err = defaultState(); err != nil {
			return c, usage("there is no data folder to keep the state in (%v): name one with --state", err)
		}
	}
	return c, c.Settings.Validate()
}

// defaultState never depends on the working directory. Otherwise a cron job in another folder would find an empty DND list.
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
