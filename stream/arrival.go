package stream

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

// An Arrival is a batch's bytes, and what its sender says of them.
type Arrival struct {
	// Name is the path of a file or a folder, unless there are Parts. Its extension names the format.
	Name string
	// Root, if it is not empty, is the folder that Name starts from, and that no link may lead out of.
	Root  string
	Parts []Part

	// Records means JSON Lines in UTF-8, whatever the profile says of files.
	Records bool

	// Rows and SHA256, if they are given, must be right.
	Rows   *int
	SHA256 string
	// Rejected counts the rows that were sent and could not be used.
	Rejected int
	// Time, if it is not zero, gives the date in place of today.
	Time time.Time
	// Token, if it is not empty, makes a replacement that comes twice a replay.
	Token string
	// Patient has the batch wait, and those after it too, while the disk is full.
	Patient bool
}

func arrivalOf(name string, content io.ReaderAt, size int64) Arrival {
	return Arrival{Name: name, Parts: []Part{{Name: name, SectionReader: io.NewSectionReader(content, 0, size)}}}
}

// PathDate returns what follows the last dt= in a path, or "".
func PathDate(path string) (date string) {
	for name := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		if value, found := strings.CutPrefix(strings.ToLower(name), "dt="); found {
			date, _, _ = formats.SplitName(value)
		}
	}
	return date
}

// OpenInput opens a file that a user has named.
func OpenInput(path string) (*os.File, os.FileInfo, error) { return openPlain(anywhere{}, path) }

// An opener is an [os.Root], or anywhere.
type opener interface {
	Open(name string) (*os.File, error)
	Stat(name string) (fs.FileInfo, error)
}

type anywhere struct{}

func (anywhere) Open(name string) (*os.File, error)    { return os.Open(name) }
func (anywhere) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

func cannotOpen(err error) error {
	return fault.Usagef("it cannot be opened (%v): check its name and permissions", errors.Unwrap(err))
}

func openPlain(from opener, path string) (*os.File, os.FileInfo, error) {
	info, err := from.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, nil, fault.Usagef("it is not a plain file: name one, or pipe it in and name -")
	}
	file, err := from.Open(path)
	if err != nil {
		return nil, nil, cannotOpen(err)
	}
	if info, err = file.Stat(); err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

// Open returns the arrival's parts, and what closes them. That fails if one has changed meanwhile.
func (a Arrival) Open() (parts []Part, done func() error, err error) {
	done = func() error { return nil }
	if a.Parts != nil {
		return a.Parts, done, nil
	}
	var from opener = anywhere{}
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
			return nil, nil, cmp.Or(err, done())
		}
		earlier := done
		done = func() error { return cmp.Or(earlier(), closeUnchanged(file, before)) }
		parts = append(parts, Part{Name: filepath.Base(path), SectionReader: io.NewSectionReader(file, 0, before.Size())})
	}
	return parts, done, nil
}

func closeUnchanged(file *os.File, before os.FileInfo) error {
	defer file.Close()
	if after, err := file.Stat(); err == nil && (after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime())) {
		return fault.Refusef("it changed while it was read: wait until it is fully written, and run it again")
	}
	return nil
}

// MaxParts bounds the files of one batch, which are all open at once.
const MaxParts = 10_000

// listParts gives a folder's files by name, without those that Hadoop hides, and any other path as it is.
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
	slices.Sort(paths)
	if len(paths) == 0 || len(paths) > MaxParts {
		return nil, fault.Refusef("the folder has %d part files: have it written again, with 1 to %d", len(paths), MaxParts)
	}
	return paths, nil
}

// Receive copies a part into the spool, where it stays until discard.
func (e *Engine) Receive(name string, content io.Reader, room int64) (_ Part, discard func(), err error) {
	draft, err := e.store.NewDraft()
	if err != nil {
		return Part{}, nil, err
	}
	size, err := io.CopyBuffer(draft, io.LimitReader(content, room+1), make([]byte, bufferSize))
	if limits := e.settings.Limits; err == nil && size > room {
		err = limits.CheckSize(0, limits.Bytes+1)
	}
	if err != nil {
		draft.Discard()
		return Part{}, nil, err
	}
	return Part{Name: name, SectionReader: io.NewSectionReader(draft, 0, size)}, draft.Discard, nil
}

// check holds a batch against its sender's word.
func (a Arrival) check(in *prepared) error {
	switch {
	case a.SHA256 != "" && !strings.EqualFold(a.SHA256, in.sha256):
		return fault.Refusef("its SHA-256 is %s, and its sender gave %s: have it sent again", in.sha256, a.SHA256)
	case a.Rows != nil && *a.Rows != in.rows:
		return fault.Refusef("it has %d rows, and its sender gave %d, which should leave out the header: have it sent again", in.rows, *a.Rows)
	}
	return nil
}
