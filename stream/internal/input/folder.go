package input

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"sluice/stream/internal/blob"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
)

// A folder is a folder of part files.
type folder struct {
	files []blob.Info // see [place]
	open  func(blob.Info) (io.ReaderAt, error)
}

func newFolder(ctx context.Context, from place, files []blob.Info) folder {
	return folder{files, func(file blob.Info) (io.ReaderAt, error) { return from.open(ctx, file) }}
}

// isHidden reports whether Hadoop's readers skip a path.
func isHidden(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(element string) bool { return strings.IndexAny(element, "._") == 0 })
}

// HasTemporaryEnding recognizes the names that upload tools, Hadoop and editors give a file that is not the finished one.
func HasTemporaryEnding(name string) bool {
	return slices.ContainsFunc([]string{".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".swp", "._copying_", "~"},
		func(ending string) bool { return strings.HasSuffix(strings.ToLower(name), ending) })
}

func visible(files []blob.Info) []blob.Info {
	return slices.DeleteFunc(slices.Clone(files), func(file blob.Info) bool { return isHidden(file.Name) })
}

func (f folder) find(name string) (blob.Info, bool) {
	at, found := slices.BinarySearchFunc(f.files, name, func(file blob.Info, name string) int { return strings.Compare(file.Name, name) })
	if !found {
		return blob.Info{}, false
	}
	return f.files[at], true
}

var errTooManyParts = fault.Code("too_many_parts", "limit", MaxParts).Refusef("the folder has more than %d part files: have it written again with fewer, or name one of its partitions", MaxParts)

// check returns the part files, and how many rows they must have. It refuses a folder that may not be whole. announced is the sender's count, or nil.
func (f folder) check(announced *int, isMarkedAbove func() bool) (parts []blob.Info, rows *int, _ error) {
	parts = visible(f.files)
	if len(parts) == 0 {
		return nil, nil, fault.Code("empty_file").Refusef("the folder has 0 part files: have it written again")
	} else if len(parts) > MaxParts {
		return nil, nil, errTooManyParts
	}
	isMarkedAbove = sync.OnceValue(isMarkedAbove)
	for _, part := range parts {
		if HasTemporaryEnding(part.Name) {
			return nil, nil, fault.Code("folder_incomplete").Refusef("it has the temporary file %s, so it may not be whole: wait until it is fully copied, or remove that file", part.Name)
		}
		marked := announced != nil
		for above := part.Name; above != "."; {
			above = path.Dir(above)
			_, found := f.find(path.Join(above, formats.SuccessMarker))
			marked = marked || found
			if name := path.Base(above); above != "." && !formats.IsPartition(name) && !strings.HasPrefix(name, "HIVE_UNION_SUBDIR_") {
				return nil, nil, fault.Code("mixed_parts").Refusef("it has the folder %q, which is no partition such as dt=20260630: name that folder itself, or move it away", above)
			}
		}
		if !marked && !isMarkedAbove() {
			return nil, nil, fault.Code("folder_incomplete").Refusef("the folder has no %s for %s, so it may not be whole: wait for the job that writes it, or name its files", formats.SuccessMarker, part.Name)
		}
	}
	promised, err := f.readMarkers()
	if err != nil {
		return nil, nil, err
	}
	uncounted := slices.IndexFunc(parts, func(part blob.Info) bool { return !hasFolderOf(promised.counted, part.Name) })
	switch {
	case uncounted < 0 && announced != nil && *announced != promised.rows:
		return nil, nil, fault.Code("row_count_mismatch", "rows", promised.rows, "announced", *announced).Refusef("its sender gave %d rows, and its own marker says %d: have it sent again", *announced, promised.rows)
	case uncounted < 0:
		announced = &promised.rows
	case announced == nil && len(promised.counted) > 0:
		return nil, nil, fault.Code("bad_marker").Refusef("only some of its partitions give their rows, and that of %s does not: write rows=N in each marker, or the total in the folder's own", parts[uncounted].Name)
	}
	return parts, announced, f.checkManifest(promised, parts)
}

// MissingPart returns the name of a part that a folder's markers list, and that has not arrived, or "". The audit reports any failure.
func MissingPart(ctx context.Context, a Arrival) string {
	from, err := placeOf(a)
	if err != nil {
		return ""
	}
	defer from.close()
	files, _ := from.list(ctx)
	f := newFolder(ctx, from, files)
	promised, _ := f.readMarkers()
	return f.missing(promised)
}

func (f folder) missing(promised promise) (first string) {
	for name := range promised.files {
		if _, found := f.find(name); !found && (first == "" || name < first) {
			first = name
		}
	}
	return first
}

func (f folder) checkManifest(promised promise, parts []blob.Info) error {
	if name := f.missing(promised); name != "" {
		return fault.Code("folder_incomplete").Refusef("it lacks %q, which its marker lists: wait until it is fully copied, or have it sent again", name)
	}
	for _, part := range parts {
		want, listed := promised.files[part.Name]
		if !listed && hasFolderOf(promised.listed, part.Name) {
			return fault.Code("bad_marker").Refusef("its %s does not list %q: remove that part, or have the folder sent again", ManifestName, part.Name)
		} else if want == "" {
			continue
		}
		content, err := f.open(part)
		if err != nil {
			return err
		}
		sum := sha256.New()
		if _, err := io.Copy(sum, io.NewSectionReader(content, 0, part.Size)); err != nil {
			return err
		} else if !strings.EqualFold(want, fmt.Sprintf("%x", sum.Sum(nil))) {
			return fault.Code("checksum_mismatch").Refusef("the SHA-256 of %q is not the one in its %s: have it sent again", part.Name, ManifestName)
		}
	}
	return nil
}
