package inbox

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"sluice/stream"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/input"
)

// A candidate is a file, or a folder of part files, that may become a batch.
type candidate struct {
	profile, sender string
	name, marker    string // relative to the sender's folder; marker is empty if there is none
	staleMarker     bool
	isFolder        bool
	waitReason      string // why it cannot be claimed yet, if the scan found a reason

	size        int64
	changed     time.Time
	fingerprint string // changes when the file or its marker changes
	// oldest is the time of the file, or of a folder's oldest part. marked is that of the marker beside a folder.
	oldest, marked time.Time
	// These are about a folder. temporary names a file that is still being written.
	files     int
	temporary string
}

func (c candidate) path() string { return filepath.Join(c.profile, c.sender, c.name) }

const markerSuffix = ".done"

// isTemporary recognizes the temporary names of upload tools, Hadoop and office programs.
func isTemporary(name string) bool {
	return strings.ContainsAny(name[:1], "._~") || input.HasTemporaryEnding(name)
}

var partName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(part-(\w-)?\d{5}|00\d{4}_\d+(\.|_|$)|_temporary$|\.hive-staging)`)
})

type scanner struct {
	read  readFolder
	taken takenPaths
	found []candidate
}

// takenPaths knows what is a batch already, and is still in its place.
type takenPaths interface {
	hasTakenBelow(folder string) bool
	isTakenWhole(read readFolder, folder string) bool
}

func scan(read readFolder, settings stream.Settings, taken takenPaths) []candidate {
	s := &scanner{read: read, taken: taken}
	entries, err := read(".")
	if err != nil {
		return []candidate{{name: ".", waitReason: fmt.Sprintf("as the inbox cannot be read: %v", err)}}
	}
	for _, entry := range entries {
		switch _, known := settings.Profiles[entry.name]; {
		case known:
			s.walk(candidate{profile: entry.name}, nil)
		case !isTemporary(entry.name) && entry.name != "lost+found":
			s.found = append(s.found, candidate{name: entry.name, waitReason: "as it is not the folder of a profile: move it"})
		}
	}
	return s.found
}

// walk scans a folder. A folder of part files is one candidate.
func (s *scanner) walk(folder candidate, marker *entry) {
	entries, err := s.read(folder.path())
	has := func(matches func(name string) bool) bool {
		return slices.ContainsFunc(entries, func(e entry) bool { return matches(e.name) })
	}
	whole := has(func(name string) bool { return name == formats.SuccessMarker }) && !s.taken.hasTakenBelow(folder.path())
	whole = whole || s.taken.isTakenWhole(s.read, folder.path())
	hasParts := has(partName().MatchString)
	hasMarkers := has(func(name string) bool { return strings.EqualFold(filepath.Ext(name), markerSuffix) })
	if err == nil && (folder.sender+folder.name == "" || !whole && (!hasParts || hasMarkers)) {
		s.visit(folder, entries)
		return
	}
	folder.isFolder = true
	if folder.name == "" {
		folder.name, folder.sender = folder.sender, ""
	}
	switch err := cmp.Or(err, folder.addTree(s.read, folder.path())); {
	case err != nil:
		folder.waitReason = fmt.Sprintf("as it cannot be read: %v", err)
	case !whole:
		folder.waitReason = "for its " + formats.SuccessMarker
	}
	if marker != nil { // it only adds checks, so it is no part of the fingerprint
		folder.marker, folder.marked = filepath.Join(filepath.Dir(folder.name), marker.name), marker.modified
	}
	s.found = append(s.found, folder)
}

// addTree adds the files below a folder.
func (c *candidate) addTree(read readFolder, folder string) error {
	entries, err := read(folder)
	for _, e := range entries {
		isHidden := strings.ContainsAny(e.name[:1], "._")
		switch {
		case isUnfinished(e.name):
			c.temporary = e.name
		case e.isFolder && !isHidden:
			err = cmp.Or(err, c.addTree(read, filepath.Join(folder, e.name)))
		case !e.isFolder:
			c.addEntry(e)
			if !isHidden && (c.oldest.IsZero() || e.modified.Before(c.oldest)) {
				c.oldest = e.modified
			}
		}
	}
	return err
}

// isUnfinished is [isTemporary] in a folder of parts, where markers and checksums are hidden too.
func isUnfinished(name string) bool {
	if name[0] == '_' {
		return strings.HasPrefix(name, "_temporary") || strings.HasPrefix(name, "_tmp") || input.HasTemporaryEnding(name)
	}
	return isTemporary(name) && !strings.HasSuffix(name, ".crc") && name != ".DS_Store"
}

func (s *scanner) visit(folder candidate, entries []entry) {
	markers := map[string]*entry{}
	for _, entry := range entries {
		if name, extension := splitExtension(entry.name); strings.EqualFold(extension, markerSuffix) {
			markers[name] = &entry
		}
	}
	for _, entry := range entries {
		c := folder
		c.name = filepath.Join(folder.name, entry.name)
		switch stem, extension := splitExtension(entry.name); {
		case isTemporary(entry.name), strings.EqualFold(extension, markerSuffix):
		case entry.isFolder && folder.name+folder.sender == "" && !strings.Contains(entry.name, "="):
			s.walk(candidate{profile: folder.profile, sender: entry.name}, markers[entry.name])
		case entry.isFolder:
			s.walk(c, markers[entry.name])
		default:
			c.addEntry(entry)
			c.oldest = entry.modified
			if !entry.isPlain {
				c.waitReason = "as it is not a plain file"
			}
			bare, _, _ := formats.SplitName(entry.name)
			marker := cmp.Or(markers[entry.name], markers[stem], markers[bare])
			switch {
			case marker != nil:
				c.setMarker(*marker, folder.name)
			case partName().MatchString(entry.name):
				c.waitReason = "for its marker, or for a folder of its own with the other part files"
			}
			s.found = append(s.found, c)
		}
	}
}

// setMarker ignores a marker that is older than the file. An earlier upload left it, so the file may be incomplete.
func (c *candidate) setMarker(marker entry, folder string) {
	c.staleMarker = marker.modified.Before(c.changed)
	if !c.staleMarker {
		size := c.size
		c.addEntry(marker)
		c.marker, c.size = filepath.Join(folder, marker.name), size
	}
}

func splitExtension(name string) (stem, extension string) {
	extension = filepath.Ext(name)
	return name[:len(name)-len(extension)], extension
}

func (c *candidate) addEntry(e entry) {
	c.size, c.files = c.size+e.size, c.files+1
	if e.modified.After(c.changed) {
		c.changed = e.modified
	}
	c.fingerprint = fmt.Sprint(c.size, c.files, c.changed.UnixNano())
}
