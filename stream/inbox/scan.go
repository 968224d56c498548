package inbox

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"sluice/stream"
	"sluice/stream/internal/formats"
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
}

func (c candidate) path() string { return filepath.Join(c.profile, c.sender, c.name) }

const markerSuffix = ".done"

// isTemporary recognizes the temporary names of upload tools, Hadoop and office programs.
func isTemporary(name string) bool {
	return strings.ContainsAny(name[:1], "._~") || slices.ContainsFunc([]string{".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".swp", "._copying_", "~"},
		func(suffix string) bool { return strings.HasSuffix(strings.ToLower(name), suffix) })
}

var partName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(part-(\w-)?\d{5}|00\d{4}_\d+(\.|_|$)|_temporary$|\.hive-staging)`)
})

type scanner struct {
	inbox string
	found []candidate
}

func scan(inbox string, settings stream.Settings) []candidate {
	s := &scanner{inbox: inbox}
	entries, err := os.ReadDir(inbox)
	if err != nil {
		return []candidate{{name: ".", waitReason: fmt.Sprintf("as the inbox cannot be read: %v", err)}}
	}
	for _, entry := range entries {
		switch _, known := settings.Profiles[entry.Name()]; {
		case known:
			s.walk(candidate{profile: entry.Name()})
		case !isTemporary(entry.Name()) && entry.Name() != "lost+found":
			s.found = append(s.found, candidate{name: entry.Name(), waitReason: "as it is not the folder of a profile: move it"})
		}
	}
	return s.found
}

// walk scans a folder. A folder of part files is one candidate.
func (s *scanner) walk(folder candidate) {
	entries, err := os.ReadDir(filepath.Join(s.inbox, folder.path()))
	whole := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == formats.SuccessMarker })
	hasParts := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return partName().MatchString(e.Name()) })
	hasMarkers := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(filepath.Ext(e.Name()), markerSuffix) })
	if err == nil && (folder.sender+folder.name == "" || !whole && (!hasParts || hasMarkers)) {
		s.visit(folder, entries)
		return
	}
	folder.isFolder = true
	if folder.name == "" {
		folder.name, folder.sender = folder.sender, ""
	}
	switch {
	case err != nil:
		folder.waitReason = fmt.Sprintf("as it cannot be read: %v", err)
	case !whole:
		folder.waitReason = "for its " + formats.SuccessMarker
	}
	for _, entry := range entries {
		folder.addEntry(entry)
	}
	s.found = append(s.found, folder)
}

func (s *scanner) visit(folder candidate, entries []fs.DirEntry) {
	markers := map[string]fs.DirEntry{}
	for _, entry := range entries {
		if name, extension := splitExtension(entry.Name()); strings.EqualFold(extension, markerSuffix) {
			markers[name] = entry
		}
	}
	for _, entry := range entries {
		c := folder
		c.name = filepath.Join(folder.name, entry.Name())
		switch stem, extension := splitExtension(entry.Name()); {
		case isTemporary(entry.Name()), strings.EqualFold(extension, markerSuffix):
		case entry.IsDir() && folder.name+folder.sender == "" && !strings.Contains(entry.Name(), "="):
			s.walk(candidate{profile: folder.profile, sender: entry.Name()})
		case entry.IsDir():
			s.walk(c)
		default:
			c.addEntry(entry)
			if !entry.Type().IsRegular() {
				c.waitReason = "as it is not a plain file"
			}
			bare, _, _ := formats.SplitName(entry.Name())
			marker := cmp.Or(markers[entry.Name()], markers[stem], markers[bare])
			switch {
			case marker != nil:
				c.setMarker(marker, folder.name)
			case partName().MatchString(entry.Name()):
				c.waitReason = "for its marker, or for a folder of its own with the other part files"
			}
			s.found = append(s.found, c)
		}
	}
}

// setMarker ignores a marker that is older than the file. An earlier upload left it, so the file may be incomplete.
func (c *candidate) setMarker(marker fs.DirEntry, folder string) {
	info, err := marker.Info()
	c.staleMarker = err == nil && info.ModTime().Before(c.changed)
	if !c.staleMarker {
		size := c.size
		c.addEntry(marker)
		c.marker, c.size = filepath.Join(folder, marker.Name()), size
	}
}

func splitExtension(name string) (stem, extension string) {
	extension = filepath.Ext(name)
	return name[:len(name)-len(extension)], extension
}

func (c *candidate) addEntry(entry fs.DirEntry) {
	info, err := entry.Info()
	if err != nil {
		return
	}
	c.size += info.Size()
	if info.ModTime().After(c.changed) {
		c.changed = info.ModTime()
	}
	c.fingerprint = fmt.Sprint(c.size, c.changed.UnixNano())
}
