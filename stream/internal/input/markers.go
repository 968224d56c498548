package input

import (
	"cmp"
	"encoding/json"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
)

// ManifestName is a file that lists the parts of its folder, one on each line, as ls or sha256sum prints them.
const ManifestName = "_MANIFEST"

var (
	rowCount      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\brows"?\s*[=:]\s*(\d+)`) })
	manifestEntry = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:([0-9a-fA-F]{64}) [ *])?(.+)$`) })
)

// A promise is what each _SUCCESS and _MANIFEST says about a folder, or about one of its partitions.
type promise struct {
	// rows is the sum for the folders in counted, none of which is inside another.
	rows    int
	counted map[string]bool
	// files has the SHA-256 of each part that is named, or "". The folders in listed must have no other.
	files  map[string]string
	listed map[string]bool
}

// hasFolderOf reports whether a path is below one of the folders.
func hasFolderOf(folders map[string]bool, name string) bool {
	for name != "." && name != "/" {
		if name = path.Dir(name); folders[name] {
			return true
		}
	}
	return false
}

func (f folder) readMarkers() (promise, error) {
	promised := promise{counted: map[string]bool{}, files: map[string]string{}, listed: map[string]bool{}}
	var marked []string
	for _, file := range f.files {
		if above, name := path.Split(file.Name); file.Size > 0 && !isHidden(above) && (name == formats.SuccessMarker || name == ManifestName) {
			marked = append(marked, above)
		}
	}
	slices.Sort(marked) // a folder comes before its partitions
	for _, above := range slices.Compact(marked) {
		if err := f.addMarkers(&promised, path.Clean(above)); err != nil {
			return promised, err
		}
	}
	return promised, nil
}

func (f folder) addMarkers(promised *promise, above string) error {
	success, err := f.readMarker(path.Join(above, formats.SuccessMarker))
	if err != nil {
		return err
	}
	manifest, err := f.readMarker(path.Join(above, ManifestName))
	if found := rowCount().FindStringSubmatch(success + "\n" + manifest); found != nil && !hasFolderOf(promised.counted, above) {
		rows, _ := strconv.ParseInt(found[1], 10, 48) // too large a count matches no batch
		promised.rows, promised.counted[above] = promised.rows+int(rows), true
	}
	// Hadoop's committers for object stores list the first hundred files, by their whole paths. Any other content means nothing.
	var committed struct{ Filenames []string }
	_ = json.Unmarshal([]byte(success), &committed)
	for _, name := range committed.Filenames {
		if !f.hasEndOf(above, name) {
			promised.files[path.Join(above, partitionsOf(path.Dir(name)), path.Base(name))] = ""
		}
	}
	for line := range strings.Lines(manifest) {
		found := manifestEntry().FindStringSubmatch(strings.TrimSpace(line))
		if found == nil || rowCount().FindString(line) == found[2] {
			continue
		}
		if name := path.Clean(strings.ReplaceAll(found[2], `\`, "/")); !isHidden(name) {
			name = path.Join(above, name)
			promised.files[name], promised.listed[above] = cmp.Or(found[1], promised.files[name]), true
		}
	}
	return err
}

// hasEndOf reports whether a whole path ends in that of a file below a folder. The last element is not enough, as one task writes it in every partition.
func (f folder) hasEndOf(above, whole string) (found bool) {
	for more := true; more && !found; _, whole, more = strings.Cut(whole, "/") {
		_, found = f.find(path.Join(above, whole))
	}
	return found
}

// readMarker returns "" for one that is absent.
func (f folder) readMarker(name string) (string, error) {
	const maxBytes = 4 << 20
	file, _ := f.find(name)
	if file.Size == 0 {
		return "", nil
	} else if file.Size > maxBytes {
		return "", fault.Code("bad_marker").Refusef("its %s has more than %d bytes: write only rows=N or the names of the parts in it", name, maxBytes)
	}
	content, err := f.open(file)
	if err != nil {
		return "", err
	}
	return MarkerText(io.NewSectionReader(content, 0, file.Size))
}

// MarkerText reads a marker. It follows a byte order mark, since PowerShell's > writes UTF-16.
func MarkerText(content io.Reader) (string, error) {
	text, err := io.ReadAll(transform.NewReader(content, unicode.BOMOverride(encoding.Nop.NewDecoder())))
	return string(text), err
}
