package input

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"sluice/stream/internal/blob"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
)

// ManifestName is a file that lists the parts of its folder, one on each line, as ls or sha256sum prints them.
const ManifestName = "_MANIFEST"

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

var errTooManyParts = fault.Refusef("the folder has more than %d part files: have it written again with fewer, or name one of its partitions", MaxParts)

// check returns the part files, and how many rows they must have. It refuses a folder that may not be whole. announced is the sender's count, or nil.
func (f folder) check(announced *int, isMarkedAbove func() bool) (parts []blob.Info, rows *int, _ error) {
	parts = visible(f.files)
	if len(parts) == 0 {
		return nil, nil, fault.Refusef("the folder has 0 part files: have it written again")
	} else if len(parts) > MaxParts {
		return nil, nil, errTooManyParts
	}
	isMarkedAbove = sync.OnceValue(isMarkedAbove)
	for _, part := range parts {
		marked := announced != nil
		for above := part.Name; above != "."; {
			above = path.Dir(above)
			_, found := f.find(path.Join(above, formats.SuccessMarker))
			marked = marked || found
			if name := path.Base(above); above != "." && !formats.IsPartition(name) && !strings.HasPrefix(name, "HIVE_UNION_SUBDIR_") {
				return nil, nil, fault.Refusef("it has the folder %q, which is no partition such as dt=20260630: name that folder itself, or move it away", above)
			}
		}
		if !marked && !isMarkedAbove() {
			return nil, nil, fault.Refusef("the folder has no %s for %s, so it may not be whole: wait for the job that writes it, or name its files", formats.SuccessMarker, part.Name)
		}
	}
	promised, err := f.readMarkers()
	if err != nil {
		return nil, nil, err
	} else if announced != nil && promised.rows != nil && *announced != *promised.rows {
		return nil, nil, fault.Refusef("its sender gave %d rows, and its own marker says %d: have it sent again", *announced, *promised.rows)
	}
	return parts, cmp.Or(announced, promised.rows), f.checkManifest(promised, parts)
}

// A promise is what a folder's _SUCCESS and _MANIFEST say about it.
type promise struct {
	rows *int
	// files has the SHA-256 of each part that is named, or "". If complete is true, there must be no other.
	files    map[string]string
	complete bool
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

func (f folder) readMarkers() (promise, error) {
	promised := promise{files: map[string]string{}}
	success, err := f.readMarker(formats.SuccessMarker)
	if err != nil {
		return promised, err
	}
	manifest, err := f.readMarker(ManifestName)
	count := regexp.MustCompile(`(?i)\brows"?\s*[=:]\s*(\d+)`)
	if found := count.FindStringSubmatch(success + "\n" + manifest); found != nil {
		rows, _ := strconv.Atoi(found[1]) // too large a count matches no batch
		promised.rows = &rows
	}
	// Hadoop's committers for object stores list the first hundred files, by their whole paths. Any other content means nothing.
	var committed struct{ Filenames []string }
	_ = json.Unmarshal([]byte(success), &committed)
	for _, name := range committed.Filenames {
		if !slices.ContainsFunc(f.files, func(file blob.Info) bool { return path.Base(file.Name) == path.Base(name) }) {
			promised.files[path.Base(name)] = ""
		}
	}
	entry := regexp.MustCompile(`^(?:([0-9a-fA-F]{64}) [ *])?(.+)$`)
	for line := range strings.Lines(strings.TrimPrefix(manifest, "\ufeff")) {
		found := entry.FindStringSubmatch(strings.TrimSpace(line))
		if found == nil || count.FindString(line) == found[2] {
			continue
		}
		if name := path.Clean(strings.ReplaceAll(found[2], `\`, "/")); !isHidden(name) {
			promised.files[name], promised.complete = found[1], true
		}
	}
	return promised, err
}

// readMarker returns "" for one that is absent.
func (f folder) readMarker(name string) (string, error) {
	const maxBytes = 4 << 20
	file, _ := f.find(name)
	if file.Size == 0 {
		return "", nil
	} else if file.Size > maxBytes {
		return "", fault.Refusef("its %s has more than %d bytes: write only rows=N or the names of the parts in it", name, maxBytes)
	}
	content, err := f.open(file)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.NewSectionReader(content, 0, file.Size))
	return string(text), err
}

func (f folder) checkManifest(promised promise, parts []blob.Info) error {
	if name := f.missing(promised); name != "" {
		return fault.Refusef("it lacks %q, which its marker lists: wait until it is fully copied, or have it sent again", name)
	}
	for _, part := range parts {
		want, listed := promised.files[part.Name]
		if promised.complete && !listed {
			return fault.Refusef("its %s does not list %q: remove that part, or have the folder sent again", ManifestName, part.Name)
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
			return fault.Refusef("the SHA-256 of %q is not the one in its %s: have it sent again", part.Name, ManifestName)
		}
	}
	return nil
}
