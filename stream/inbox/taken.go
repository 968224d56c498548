package inbox

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/stream"
	"sluice/stream/internal/fault"
)

// A takenRecord is what the inbox remembers of the last file or folder that it took from a path. Unlike a claim, it can outlast the answer:
// so that a remote file is not taken twice, a late part is noticed, and a refusal stays in the status.
type takenRecord struct {
	Path    string    `json:"path"`
	Profile string    `json:"profile"`
	Sender  string    `json:"sender,omitempty"`
	Stamp   string    `json:"stamp"`
	Batch   string    `json:"batch"`
	Time    time.Time `json:"time"`

	// These are those of the [candidate].
	IsFolder    bool      `json:"is_folder,omitempty"`
	Size        int64     `json:"size"`
	Fingerprint string    `json:"fingerprint"`
	Oldest      time.Time `json:"oldest,omitzero"`
	Marked      time.Time `json:"marked,omitzero"`

	Refusal string `json:"refusal,omitempty"`
	// Code and Values are those of the last refusal.
	Code   string         `json:"code,omitempty"`
	Values *stream.Values `json:"values,omitempty"`
	// Late is when a change of the folder was last noticed, and LateFingerprint is what it had then.
	Late            time.Time `json:"late,omitzero"`
	LateFingerprint string    `json:"late_fingerprint,omitempty"`
	// Claimed means that the claim has not ended.
	Claimed bool `json:"claimed,omitempty"`

	checked     time.Time // when its copy in _taken was last looked at
	absentSince time.Time // from a remote inbox
}

const (
	takenKeyPrefix = "inbox taken/"
	// shownFor is how long a refusal or a late part stays in the status, and how long a folder in _taken is watched.
	shownFor = 7 * 24 * time.Hour
	// forgetAfter is how long a remote file must be gone before it is forgotten. If it came back later, it would be a new batch.
	forgetAfter = 24 * time.Hour
)

func (b *Inbox) lastTaken(path string) takenRecord {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r := b.taken[path]; r != nil {
		return *r
	}
	return takenRecord{}
}

// findTaken returns copies of the records that match.
func (b *Inbox) findTaken(matches func(*takenRecord) bool) (found []takenRecord) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, r := range b.taken {
		if matches(r) {
			found = append(found, *r)
		}
	}
	return found
}

func isBelow(path, folder string) bool {
	return len(path) > len(folder) && path[len(folder)] == filepath.Separator && strings.HasPrefix(path, folder)
}

func (b *Inbox) hasTakenBelow(folder string) bool {
	return b.settings.isRemote() && b.lastTaken(folder).Path == "" && b.findTaken(func(r *takenRecord) bool { return isBelow(r.Path, folder) }) != nil
}

// saveTaken commits some records, or nil for those to forget, together with other checkpoints. b.saving must be held.
func (b *Inbox) saveTaken(records map[string]*takenRecord, others map[string]any) error {
	checkpoints := map[string]any{}
	maps.Copy(checkpoints, others)
	for path, r := range records {
		checkpoints[takenKeyPrefix+path] = nil
		if r != nil {
			checkpoints[takenKeyPrefix+path] = r
		}
	}
	if len(checkpoints) == 0 {
		return nil
	} else if err := b.engine().Remember(checkpoints); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.Copy(b.taken, records)
	maps.DeleteFunc(b.taken, func(_ string, r *takenRecord) bool { return r == nil })
	return nil
}

// changeTaken passes change a copy of each record, and commits those for which it returns true.
func (b *Inbox) changeTaken(change func(*takenRecord) bool) error {
	b.saving.Lock()
	defer b.saving.Unlock()
	changed := map[string]*takenRecord{}
	for _, r := range b.findTaken(func(*takenRecord) bool { return true }) {
		if change(&r) {
			changed[r.Path] = &r
		}
	}
	return b.saveTaken(changed, nil)
}

func (b *Inbox) recordClaim(f *claimedFile, c candidate) error {
	b.saving.Lock()
	defer b.saving.Unlock()
	return b.saveTaken(map[string]*takenRecord{c.path(): {
		Path: c.path(), Profile: f.Profile, Sender: f.Sender, Stamp: f.Stamp, Batch: f.Batch, Time: f.Time,
		IsFolder: c.isFolder, Size: c.size, Fingerprint: c.fingerprint, Oldest: c.oldest, Marked: c.marked, Claimed: true,
	}}, map[string]any{claimKeyPrefix + f.Stamp: f})
}

// endClaim removes a claim, and its record unless keep is true for that.
func (b *Inbox) endClaim(f *claimedFile, keep func(*takenRecord) bool) error {
	b.saving.Lock()
	defer b.saving.Unlock()
	b.setHeld(f, stream.Receipt{})
	records := map[string]*takenRecord{}
	if r := b.lastTaken(f.path()); r.Stamp == f.Stamp {
		r.Claimed, records[r.Path] = false, nil
		if keep(&r) {
			records[r.Path] = &r
		}
	}
	return b.saveTaken(records, map[string]any{claimKeyPrefix + f.Stamp: nil})
}

// isAccountedFor reports whether a candidate has been taken already, or is a late part of a folder that has. It reports such a part once it is quiet.
func (b *Inbox) isAccountedFor(ctx context.Context, c candidate, isQuiet bool) bool {
	if !b.settings.isRemote() {
		if isQuiet && c.temporary == "" && (c.waitReason != "" || !c.isFolder && c.marker == "") {
			for _, r := range b.findTaken(func(r *takenRecord) bool {
				return r.IsFolder && r.Late.IsZero() && (r.Path == c.path() || isBelow(c.path(), r.Path))
			}) {
				b.reportLate(ctx, r, c.fingerprint)
			}
		}
		return false
	}
	switch last := b.lastTaken(c.path()); {
	case last.Path == "":
		return false
	case !b.wasReleased(last):
		return last.Fingerprint == c.fingerprint && last.Marked.Equal(c.marked)
	case !c.isFolder: // a marker that comes or goes does not make it another file
		return last.Size == c.size && last.Oldest.Equal(c.oldest)
	case !last.sharesParts(c):
		return false
	case isQuiet && c.fingerprint != cmp.Or(last.LateFingerprint, last.Fingerprint):
		b.reportLate(ctx, last, c.fingerprint)
	}
	return true
}

// sharesParts reports whether taking a folder would release the record's parts again. A late part may be the oldest, since a move keeps its time.
func (r takenRecord) sharesParts(c candidate) bool {
	return r.IsFolder && !c.oldest.IsZero() && !c.oldest.After(r.Oldest)
}

// isTakenWhole reports whether a remote folder still has the parts that were released, with or without its _SUCCESS.
func (b *Inbox) isTakenWhole(read readFolder, folder string) bool {
	var now candidate
	last := b.lastTaken(folder)
	return b.settings.isRemote() && last.IsFolder && b.wasReleased(last) && now.addTree(read, folder) == nil && last.sharesParts(now)
}

// wasReleased is false for what was refused, or is held.
func (b *Inbox) wasReleased(r takenRecord) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, held := b.held[r.Stamp]
	return r.Refusal == "" && !held
}

func (r takenRecord) lateReason() string {
	return fmt.Sprintf("parts came or changed after the folder was taken, so batch %s may lack rows: send them as a folder of another name, or have the batch replaced", r.Batch)
}

func (b *Inbox) reportLate(ctx context.Context, taken takenRecord, fingerprint string) {
	if taken.Refusal != "" {
		return
	}
	err := b.outboxOf(taken.Profile, taken.Sender).writeJSON(ctx, taken.Batch+".late.json", map[string]string{"batch": taken.Batch, "error": taken.lateReason()})
	if err == nil {
		err = b.changeTaken(func(r *takenRecord) bool {
			r.Late, r.LateFingerprint = b.engine().Now(), fingerprint
			return r.Stamp == taken.Stamp
		})
	}
	if err != nil {
		slog.Warn("a late part cannot be reported yet", "folder", taken.Path, "error", fault.Message(err))
	} else {
		slog.Warn("a folder has late parts", "folder", taken.Path, "reason", taken.lateReason())
	}
}

// reviewTaken looks for parts that a copy has gone on writing into _taken, and forgets the records that are no longer needed.
func (b *Inbox) reviewTaken(ctx context.Context, read readFolder, candidates []candidate) {
	if _, err := read("."); err != nil {
		return
	}
	now, present := b.engine().Now(), map[string]bool{}
	for _, c := range candidates {
		present[c.path()] = true
	}
	isDue := func(r *takenRecord) bool { // less often as it ages
		due := !b.settings.isRemote() && r.IsFolder && r.Late.IsZero() && now.Sub(r.checked) >= now.Sub(r.Time)/20
		if due {
			r.checked = now
		}
		return due
	}
	for _, r := range b.findTaken(isDue) {
		var moved candidate
		err := moved.addTree(read, filepath.Join(r.Profile, r.Sender, takenFolder, r.Stamp, filepath.Base(r.Path)))
		if err == nil && moved.fingerprint != r.Fingerprint && moved.size >= r.Size { // an operator may be deleting it
			b.reportLate(ctx, r, moved.fingerprint)
		}
	}

	b.saving.Lock()
	defer b.saving.Unlock()
	forgotten := map[string]*takenRecord{}
	for _, r := range b.findTaken(func(r *takenRecord) bool {
		for path := r.Path; path != "."; path = filepath.Dir(path) { // the scan does not look into a candidate, such as the folder of an unknown profile
			if present[path] || r.absentSince.IsZero() {
				r.absentSince = now
			}
		}
		if b.settings.isRemote() {
			return !r.Claimed && now.Sub(r.absentSince) > forgetAfter
		}
		return !r.Claimed && now.Sub(r.Time) > shownFor && now.Sub(r.Late) > shownFor
	}) {
		forgotten[r.Path] = nil
	}
	_ = b.saveTaken(forgotten, nil) // or else the next poll does
}

func (b *Inbox) setHeld(f *claimedFile, r stream.Receipt) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.held, f.Stamp)
	if r.Status == stream.StatusHeld {
		b.held[f.Stamp] = f.describe(fmt.Sprintf("held as batch %s: %s", r.Batch, r.Error))
	}
}

// Attention returns the inputs that are held, and those of the last week that were refused or have late parts.
func (b *Inbox) Attention() []stream.Pending {
	now := b.engine().Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	all := slices.Collect(maps.Values(b.held))
	for _, r := range b.taken {
		if r.Refusal != "" && now.Sub(r.Time) < shownFor {
			all = append(all, stream.Pending{Via: "inbox", Name: r.Path, Bytes: r.Size, Waiting: "refused: " + r.Refusal, Code: r.Code, Values: r.Values})
		} else if now.Sub(r.Late) < shownFor {
			all = append(all, stream.Pending{Via: "inbox", Name: r.Path, Bytes: r.Size, Waiting: r.lateReason()})
		}
	}
	slices.SortFunc(all, func(x, y stream.Pending) int { return strings.Compare(x.Name, y.Name) })
	return all
}
