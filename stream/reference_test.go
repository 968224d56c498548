package stream_test

import (
	"math"
	"slices"
	"strings"

	"sluice/rules"
	"sluice/stream"
)

// The reference is the audit as the manual tells it, row by row and with maps.

// spellings maps a cell to its number, or to its fault.
var spellings = map[string]string{
	"13800000001": "+8613800000001", "+86 138 0000 0001": "+8613800000001",
	"13800010002": "+8613800010002", "１３８０００１０００２": "+8613800010002",
	"13900000003": "+8613900000003", "13900000003.0": "+8613900000003",
	"13900000004": "+8613900000004", "19900000005": "+8619900000005",
	"010-62345678": "+861062345678", "0991-2345678": "+869912345678",
	"": "missing", "138****0001": "digits", "1380000000": "length", "+442079460958": "prefix",
}

var sameRegion = map[string]string{"广东": "广东", "44": "广东", "北京市": "北京", "0755": "0755", "755": "0755", "020": "020", "010": "010", "": ""}

const forGood = math.MaxInt

type contact struct {
	batch, profile string
	version, day   int
	outcome        string
}

type referenceBatch struct {
	content, profile string
	version, day     int
	undone           bool
	verdicts, now    []verdict // at the audit, and after withdrawals and erasures
}

type reference struct {
	profiles map[string]stream.Profile
	dnd      map[string]int // the last day
	contacts map[string][]contact
	batches  map[string]*referenceBatch
	erased   map[string]bool
	versions int
}

func (m *reference) recent(number, profile string, day, ignoredVersion int) bool {
	for _, cooldown := range m.profiles[profile].Cooldowns {
		count := 0
		for _, c := range m.contacts[number] {
			inScope := cooldown.Scope == rules.ScopeAll || c.profile == "" || c.profile == profile
			if inScope && c.outcome != "unreached" && c.version != ignoredVersion && day-c.day < cooldown.Days && c.day-day < cooldown.Days {
				count++
			}
		}
		if count >= cooldown.Max {
			return true
		}
	}
	return false
}

func regionTag(number string, r row) string {
	var place []string
	for line := range strings.Lines(regionTable) {
		cells := strings.Split(strings.TrimSpace(line), ",")
		if strings.HasPrefix(number, "+86"+cells[0]) && (place == nil || len(cells[0]) > len(place[0])) {
			place = cells
		}
	}
	province, areaCode := sameRegion[r.Province], sameRegion[r.AreaCode]
	switch {
	case place == nil:
		return "region_unknown"
	case province != "" && province != place[1], areaCode != "" && areaCode != place[2]:
		return "region"
	case province == "" || areaCode == "":
		return "region_unknown"
	}
	return ""
}

func (m *reference) audit(rows []row, profile string, today, day, ignoredVersion int) (verdicts []verdict) {
	p, seen := m.profiles[profile], map[string]bool{}
	for _, r := range rows {
		number := spellings[r.Phone]
		if !strings.HasPrefix(number, "+") {
			verdicts = append(verdicts, verdict{Phone: r.Phone, Tags: number})
			continue
		}
		var tags []string
		tagIf := func(holds bool, tag string) {
			if holds {
				tags = append(tags, tag)
			}
		}
		until, listed := m.dnd[number]
		tagIf(p.Phone.MobileOnly && (len(number) != 14 || number[3] != '1'), "landline")
		tagIf(p.Region.Table != "" && regionTag(number, r) != "", regionTag(number, r))
		tagIf(seen[number], "duplicate")
		tagIf(listed && (until >= today || until >= day), "dnd")
		tagIf(m.recent(number, profile, day, ignoredVersion), "recent")
		seen[number] = true
		blocked := slices.ContainsFunc(tags, func(tag string) bool { return tag != "region_unknown" && !slices.Contains(p.Warn, tag) })
		verdicts = append(verdicts, verdict{r.Phone, number, strings.Join(tags, ","), !blocked})
	}
	return verdicts
}

// freed returns the version whose contacts an undo or a replacement takes back, or zero.
func (b *referenceBatch) freed(choice string) int {
	if b == nil || choice == stream.ContactsKeep || choice == "" && b.undone {
		return 0
	}
	return b.version
}

func (m *reference) free(version int) {
	for number, contacts := range m.contacts {
		m.contacts[number] = slices.DeleteFunc(contacts, func(c contact) bool { return c.version == version })
	}
}

func (m *reference) commit(id string, b referenceBatch) {
	m.versions++
	b.version, b.now, m.batches[id] = m.versions, slices.Clone(b.verdicts), &b
	for i, v := range b.verdicts {
		if _, listed := m.dnd[v.Number]; listed && m.erased[v.Number] {
			b.now[i] = verdict{Tags: "erased"}
		}
		if c := (contact{id, b.profile, b.version, b.day, ""}); v.OK && !slices.Contains(m.contacts[v.Number], c) {
			m.contacts[v.Number] = append(m.contacts[v.Number], c)
		}
	}
}

// freeDay returns "" for never.
func (m *reference) freeDay(number, profile string, today int) string {
	until, listed := m.dnd[number]
	if until == forGood {
		return ""
	}
	day := today
	for listed && until >= day || m.recent(number, profile, day, 0) {
		day++
	}
	return date(day)
}

func (m *reference) optOut(number string, until int) {
	m.dnd[number] = max(m.dnd[number], until)
	for _, c := range m.contacts[number] {
		b := m.batches[c.batch]
		for i, v := range b.now {
			if v.Number == number && v.OK && b.version == c.version {
				before, recent := strings.CutSuffix(v.Tags, "recent")
				b.now[i].Tags, b.now[i].OK = strings.TrimLeft(strings.TrimRight(before, ",")+",dnd", ","), false
				if recent {
					b.now[i].Tags += ",recent"
				}
			}
		}
	}
}

// call reports whether the batch has released the number.
func (m *reference) call(b *referenceBatch, number, outcome string, day int) bool {
	at := slices.IndexFunc(m.contacts[number], func(c contact) bool { return c.version == b.version })
	if at < 0 {
		return false
	}
	switch c := &m.contacts[number][at]; {
	case outcome == stream.OutcomeFree && c.outcome != "reached":
		c.outcome = "unreached"
	case outcome == stream.OutcomeFree:
	case c.outcome == "reached":
		c.day = max(c.day, day)
	default:
		c.outcome, c.day = "reached", day
	}
	return true
}

func (m *reference) erase(number string) {
	m.dnd[number], m.erased[number] = forGood, true
	delete(m.contacts, number)
	for _, b := range m.batches {
		for i, v := range b.now {
			if v.Number == number {
				b.now[i] = verdict{Tags: "erased"}
			}
		}
	}
}
