package input

import (
	"cmp"
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/stream/internal/blob"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/table"
)

// An Arrival is a batch's bytes, and what its sender says about them.
type Arrival struct {
	// Name is the path or the s3:// or hdfs:// URL of a file or a folder, unless there are Parts. Its extension names the format.
	Name string
	// Root, if set, is the folder that Name is relative to. No link may lead out of it.
	Root  string
	Parts []formats.Part
	// Origin, if set, is where a folder was before it was moved to Name. Its partition keys are those of that path.
	Origin string
	// Records means JSON Lines in UTF-8, whatever the profile says about files.
	Records bool
	// If Rows or SHA256 is set, a batch that does not match it is refused. With Rows, a folder needs no _SUCCESS.
	Rows   *int
	SHA256 string
	// Rejected counts the rows that were sent but could not be used.
	Rejected int
	// Time, if set, gives the batch its date in place of today.
	Time time.Time
	// Token, if set, identifies a replacement, so that sending it twice is a replay.
	Token string
	// ReplacesHeld means that it takes the place of a held batch with its id and other content.
	ReplacesHeld bool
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
	// MaxParts bounds the files of one batch.
	MaxParts = 10_000
)

// PathDate returns what follows the last dt= in a path, or "".
func PathDate(path string) (date string) {
	for name := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		if value, found := strings.CutPrefix(strings.ToLower(formats.UnescapePath(name)), "dt="); found {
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

// Open returns the arrival's parts. done closes them, and fails if one has changed since it was opened.
func (a Arrival) Open() (parts []formats.Part, done func() error, err error) {
	opened, err := Open(context.Background(), a, table.Widest())
	return opened.Parts, opened.Close, err
}

// Opened is an arrival whose parts can be read.
type Opened struct {
	Parts []formats.Part
	// Rows is the count that the sender or the folder's markers give, or nil.
	Rows *int
	// Close fails if a part has changed since it was opened, or the folder has gained or lost one.
	Close func() error
}

// CheckRows refuses another count than the one that was given.
func (o Opened) CheckRows(rows int) error {
	if o.Rows != nil && *o.Rows != rows {
		return fault.Code("row_count_mismatch", "rows", rows, "announced", *o.Rows).Refusef("it has %d rows, and its sender gave %d, which should leave out the header: have it sent again", rows, *o.Rows)
	}
	return nil
}

// A place is a file or a folder, on a disk or in a remote store.
type place interface {
	// list returns the files below a folder, by their sorted paths from there. A file is one entry without a name.
	list(ctx context.Context) ([]blob.Info, error)
	open(ctx context.Context, file blob.Info) (io.ReaderAt, error)
	// stat describes a file by its path from there, which may lead upwards. It returns the zero value if it cannot.
	stat(ctx context.Context, name string) blob.Info
	close()
}

// Open opens an arrival. It first copies a remote one to the system's temporary folder, unless that exceeds the limits.
func Open(ctx context.Context, a Arrival, limits table.Limits) (Opened, error) {
	if a.Parts != nil {
		return Opened{a.Parts, a.Rows, func() error { return nil }}, nil
	}
	from, err := placeOf(a)
	if err != nil {
		return Opened{}, err
	}
	opened, err := openPlace(ctx, from, filepath.ToSlash(blob.Abs(cmp.Or(a.Origin, locationOf(a)))), a.Rows, limits)
	if err != nil {
		from.close()
	}
	return opened, err
}

func locationOf(a Arrival) string {
	if a.Root == "" {
		return a.Name
	}
	return blob.Join(a.Root, a.Name)
}

func placeOf(a Arrival) (place, error) {
	if blob.IsURL(locationOf(a)) {
		return openRemote(locationOf(a))
	}
	return openLocal(a.Root, a.Name)
}

func openPlace(ctx context.Context, from place, origin string, rows *int, limits table.Limits) (Opened, error) {
	listed, err := from.list(ctx)
	if err != nil {
		return Opened{}, err
	}
	opened, files := Opened{Rows: rows}, listed
	if len(listed) != 1 || listed[0].Name != "" {
		if files, opened.Rows, err = newFolder(ctx, from, listed).check(rows, func() bool { return isMarkedAbove(ctx, from, origin, listed) }); err != nil {
			return Opened{}, err
		}
	}
	var size int64
	for _, file := range files {
		size += file.Size
	}
	if err := limits.CheckSize(0, size); err != nil {
		return Opened{}, err
	}
	for _, file := range files {
		content, err := from.open(ctx, file)
		if err != nil {
			return Opened{}, err
		}
		part := formats.Part{Name: path.Base(path.Join(origin, file.Name)), SectionReader: io.NewSectionReader(content, 0, file.Size)}
		if file.Name != "" {
			part.Folder = path.Join(".", partitionsOf(origin), path.Dir(file.Name))
		}
		opened.Parts = append(opened.Parts, part)
	}
	opened.Close = func() error {
		defer from.close()
		return checkUnchanged(ctx, from, listed)
	}
	if _, isCopy := from.(*remote); isCopy { // what happens there later cannot change it
		opened.Close = func() error { from.close(); return nil }
		return opened, checkUnchanged(ctx, from, listed)
	}
	return opened, nil
}

// isMarkedAbove reports whether a folder is a partition of one with a _SUCCESS that came after its parts. Spark writes only that one.
func isMarkedAbove(ctx context.Context, from place, origin string, files []blob.Info) bool {
	for up := ".."; formats.IsPartition(path.Base(origin)); up, origin = up+"/..", path.Dir(origin) {
		marked := from.stat(ctx, path.Join(up, formats.SuccessMarker)).Modified
		if !slices.ContainsFunc(visible(files), func(part blob.Info) bool { return part.Modified.After(marked) }) {
			return true
		}
	}
	return false
}

// partitionsOf keeps only the KEY=VALUE folders of a path, since a part's folder is shown in messages and sent to a service.
func partitionsOf(folder string) string {
	return path.Join(slices.DeleteFunc(strings.Split(folder, "/"), func(name string) bool { return !formats.IsPartition(name) })...)
}

var errChanged = fault.Code("file_changed").Refusef("it changed while it was read: wait until it is fully written, and run it again")

// checkUnchanged does not mind a file or a folder that has been moved away or deleted as a whole.
func checkUnchanged(ctx context.Context, from place, before []blob.Info) error {
	after, err := from.list(ctx)
	if fault.IsSenders(err) {
		return nil
	}
	same := func(a, b blob.Info) bool { return a.Name == b.Name && a.Size == b.Size && a.Modified.Equal(b.Modified) }
	if err == nil && !slices.EqualFunc(visible(before), visible(after), same) {
		return errChanged
	}
	return err
}
