package modeltest

import (
	"maps"
	"math"
	"slices"
)

// The periods, in days.
const (
	cooldown      = 10
	dateTolerance = 5
	keepFiles     = 12
	keepContacts  = 16
	forGood       = math.MaxInt32
)

// known is what the engine's answers have promised. A restore takes it back to what it was at the backup.
type known struct {
	listings []listing
	erased   people
	versions []version
	loads    map[string]int // positions in versions
	batches  map[string]batchState
}

func (k known) clone() known {
	k.listings, k.versions = slices.Clone(k.listings), slices.Clone(k.versions)
	k.loads, k.batches = maps.Clone(k.loads), maps.Clone(k.batches)
	return k
}

// A listing puts people on the DND list, up to a day.
type listing struct {
	people
	until int
	// id is that of its import, if that is known. endedBy is the id of the sync that has ended it.
	id, source, endedBy string
}

func (k known) listed(day int) (listed people) {
	for _, l := range k.listings {
		if l.until >= day && l.endedBy == "" {
			listed |= l.people
		}
	}
	return listed
}

type batchState struct {
	last int  // the position in versions of the last one that was released, plus one
	held bool // the batch, or its replacement
	// A held replacement has a choice about the contacts of the last version.
	heldSHA256, heldChoice string
}

// A version is a list that was released, an import of history, or a load that a restore has lost.
type version struct {
	batch, sha256 string
	gone          bool // undone or replaced
	purged        bool // its stored file is gone
	lost          bool

	// barred has those who were on the DND list at its release.
	barred people
	// rivals has, for each earlier version, those whose cool-down from it was running at this one's release.
	rivals map[int]people

	// contacts has those whose contact counts if the version did release them, and days has their days.
	contacts, reached people
	days              [population]int

	// ok has those whom its export showed as ok. optedOut has all who have been on the DND list since its release.
	ok, optedOut people
	// missing has those whose rows were withdrawn or erased by a change that a restore has lost.
	missing people
	// erased has those whose erasure was acknowledged, and erasing those whose erasure only began.
	erased, erasing people
	// unreachable has those who opted out when only a search of a table could find their rows.
	unreachable people
}

// release adds a version that is dated day, and returns its position.
func (e *episode) release(v version, members people, day int) int {
	v.barred, v.erased, v.contacts, v.rivals = e.listed(e.today())|e.owed, e.erased, members, map[int]people{}
	for p := range members.all() {
		v.days[p] = day
		for i, earlier := range e.versions {
			if apart := day - earlier.days[p]; earlier.contacts.has(p) && max(apart, -apart) < cooldown {
				v.rivals[i] |= only(p)
			}
		}
	}
	e.versions = append(e.versions, v)
	return len(e.versions) - 1
}
