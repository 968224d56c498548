package inbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"sluice/stream"
	"sluice/stream/internal/blob"
	"sluice/stream/internal/fault"
)

// Settings are the configuration's inbox section.
type Settings struct {
	// Folder and Outbox are paths, or s3:// or hdfs:// URLs.
	Folder string `yaml:"folder"`
	Outbox string `yaml:"outbox"`
	// If Settle is not zero, a file without a marker is read once it has been unchanged for this long.
	Settle time.Duration `yaml:"settle"`
	// Quiet is how long a folder of parts must be unchanged before it is read. Zero means ten seconds.
	Quiet time.Duration `yaml:"quiet"`
	// Date is [DatePath] or [DateArrival]. Empty means the former.
	Date string `yaml:"date"`
}

// What gives a batch its date.
const (
	DatePath    = "path" // a dt= in its path, or else the day of its arrival
	DateArrival = "arrival"
)

func (s Settings) quiet() time.Duration { return cmp.Or(s.Quiet, 10*time.Second) }

func (s Settings) isRemote() bool { return blob.IsURL(s.Folder) }

// DefaultOutbox returns the folder named outbox beside the inbox.
func (s Settings) DefaultOutbox() string { return blob.Join(s.Folder, "..", "outbox") }

// Validate reports the first setting that is wrong.
func (s Settings) Validate() error {
	asPrefix := func(folder string) string {
		return strings.TrimSuffix(filepath.ToSlash(blob.Join(blob.Abs(folder))), "/") + "/"
	}
	switch {
	case s.Folder == "":
		return errors.New("it has no folder: name one")
	case s.Settle < 0 || s.Quiet < 0:
		return errors.New("settle and quiet cannot be negative")
	case s.Date != "" && s.Date != DatePath && s.Date != DateArrival:
		return fmt.Errorf("date is %q: it must be %s or %s", s.Date, DatePath, DateArrival)
	case strings.HasPrefix(asPrefix(s.Outbox), asPrefix(s.Folder)):
		return errors.New("the outbox is in the inbox, so failed rows would be read as new batches: name another outbox")
	}
	return nil
}

// CreateFolders creates the outbox and each profile's folder. In S3 and HDFS, it only checks the URLs and the settings.
func (s Settings) CreateFolders(settings stream.Settings) error {
	folders := []string{s.Outbox}
	for profile := range settings.Profiles {
		folders = append(folders, blob.Join(s.Folder, profile))
	}
	for _, folder := range folders {
		if !blob.IsURL(folder) {
			if err := os.MkdirAll(folder, 0o777); err != nil {
				return fault.Usagef("inbox: %v: choose folders that sluice may write in", err)
			}
		} else if err := withStore(folder, func(blob.Store, string) error { return nil }); err != nil {
			return fault.Usagef("inbox: %v", err)
		}
	}
	return nil
}
