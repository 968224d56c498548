package input

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
)

// An Arrival is a batch's bytes, and what its sender says about them.
type Arrival struct {
	// Name is the path of a file or a folder, unless there are Parts. Its extension names the format.
	Name string
	// Root, if set, is the folder that Name is relative to. No link may lead out of it.
	Root  string
	Parts []formats.Part
	// Records means JSON Lines in UTF-8, whatever the profile says about files.
	Records bool
	// If Rows or SHA256 is set, a batch that does not match it is refused.
	Rows   *int
	SHA256 string
	// Rejected counts the rows that were sent but could not be used.
	Rejected int
	// Time, if set, gives the batch its date in place of today.
	Time time.Time
	// Token, if set, identifies a replacement, so that sending it twice is a replay.
	Token string
	// Patient makes the batch, and those after it, wait while the disk is full.
	// The service's own sources do not need it: their batches wait after any failure that is not the sender's.
	Patient bool
}

// FromReader returns an arrival whose only part is content.
func FromReader(name string, content io.ReaderAt, size int64) Arrival {
	return Arrival{Name: name, Parts: []formats.Part{{Name: name, SectionReader: io.NewSectionReader(content, 0, size)}}}
}

const (
	// Stdin is the path that stands for standard input.
	Stdin = "-"
	// ExtractSuffix ends the name of a batch that came from a database. It is Parquet, whatever a profile says about files.
	ExtractSuffix = ".extract.parquet"
	// MaxParts bounds the files of one batch, because they are all open at once.
	MaxParts = 10_000
)

// PathDate returns what follows the last dt= in a path, or "".
func PathDate(path string) (date string) {
	for name := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		if value, found := strings.CutPrefix(strings.ToLower(name), "dt="); found {
			date, _, _ = formats.SplitName(value)
		}
	}
	return date
}

// SameFile reports whether both paths lead to one existing file.
func SameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// OpenFile opens a plain file that a user has named.
func OpenFile(path string) (*os.File, os.FileInfo, error) { return openPlain(noRoot{}, path) }

// An opener is an [os.Root] or [noRoot].
type opener interface {
	Open(name string) (*os.File, error)
	Stat(name string) (fs.FileInfo, error)
}

type noRoot struct{}

func (noRoot) Open(name string) (*os.File, error)    { return os.Open(name) }
func (noRoot) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

func openPlain(from opener, path string) (*os.File, os.FileInfo, error) {
	info, err := from.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, nil, fault.BlameSender(fault.Usagef("it is not a plain file: name one, or pipe it in and name -"))
	}
	file, err := from.Open(path)
	if err != nil {
		return nil, nil, cannotOpenName(err)
	}
	if info, err = file.Stat(); err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

// Open returns the arrival's parts. done closes them, and fails if one has changed since it was opened.
func (a Arrival) Open() (parts []formats.Part, done func() error, err error) {
	done = func() error { return nil }
	if a.Parts != nil {
		return a.Parts, done, nil
	}
	var from opener = noRoot{}
	if a.Root != "" {
		root, err := os.OpenRoot(a.Root)
		if err != nil {
			return nil, nil, cannotOpen(err)
		}
		defer root.Close()
		from = root
	}
	paths, err := listParts(from, a.Name)
	if err != nil {
		return nil, nil, err
	}
	for _, path := range paths {
		file, before, err := openPlain(from, path)
		if err != nil {
			_ = done()
			return nil, nil, err
		}
		closeEarlier := done
		done = func() error {
			defer file.Close()
			return cmp.Or(closeEarlier(), checkUnchanged(file, before))
		}
		parts = append(parts, formats.Part{Name: filepath.Base(path), SectionReader: io.NewSectionReader(file, 0, before.Size())})
	}
	return parts, done, nil
}

func checkUnchanged(file *os.File, before os.FileInfo) error {
	if after, err := file.Stat(); err == nil && (after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime())) {
		return fault.Refusef("it changed while it was read: wait until it is fully written, and run it again")
	}
	return nil
}

// listParts returns a folder's files by name, without those that Hadoop hides. Any other path is its own only part.
func listParts(from opener, path string) (paths []string, err error) {
	if info, err := from.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil
	}
	folder, err := from.Open(path)
	if err != nil {
		return nil, cannotOpen(err)
	}
	defer folder.Close()
	entries, err := folder.ReadDir(-1)
	if err != nil {
		return nil, cannotOpen(err)
	}
	if !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == formats.SuccessMarker }) {
		return nil, fault.Refusef("the folder has no %s, so it may not be whole: wait for the job that writes it, or name its files", formats.SuccessMarker)
	}
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name[0] == '.' || name[0] == '_':
		case entry.IsDir():
			return nil, fault.Refusef("it has the folder %q, whose name may be a column that the files lack: write the batch without partitions", name)
		default:
			paths = append(paths, filepath.Join(path, name))
		}
	}
	if len(paths) == 0 || len(paths) > MaxParts {
		return nil, fault.Refusef("the folder has %d part files: have it written again, with 1 to %d", len(paths), MaxParts)
	}
	slices.Sort(paths)
	return paths, nil
}
