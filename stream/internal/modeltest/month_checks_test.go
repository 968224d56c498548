package modeltest

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"sluice/rules"
	"sluice/stream"
)

const checkOrder = "a serial order of a round"

// A storedBatch is what an export shows of a batch in force. It has rows by their positions in their list.
type storedBatch struct {
	version                            uint64
	list                               int
	stored, drawn, callable, unsampled []int
	channels                           map[int]string
}

// An observation is what the engine shows after a round.
type observation struct {
	batches map[string]*storedBatch
	quotas  map[int][len(provinces)]progress // by a day of the period
}

func (m *month) observe() observation {
	seen := observation{map[string]*storedBatch{}, map[int][len(provinces)]progress{}}
	for _, stored := range must(m.store.Batches()) {
		if r := must(m.engine.Receipt(stored.ID)); r.Status != stream.StatusUndone {
			seen.batches[r.Batch] = m.readBatch(r, stored.Version)
		}
	}
	for _, day := range []int{m.today(), m.today() - dateTolerance, m.today() - cooldown} {
		var lines [len(provinces)]progress
		lines[2] = progress{Wanted: m.quotas[2], Open: m.quotas[2]} // a stratum without a quota has no line until it has rows
		for _, l := range must(m.engine.Quotas(context.Background(), monthProfile, date(day)))[0].Strata {
			lines[slices.Index(provinces[:], l.Values["province"])] = progress{l.Wanted, l.Drawn, l.GivenBack, l.Reached, l.Open, l.Pool}
		}
		seen.quotas[day] = lines
	}
	return seen
}

func (m *month) readBatch(r stream.Receipt, version uint64) *storedBatch {
	var export bytes.Buffer
	check(m.engine.Export(context.Background(), r.Batch, "rows.csv", stream.RowsAll, stream.Writing{}, &export))
	lines := must(csv.NewReader(&export).ReadAll())
	b := &storedBatch{version: version, channels: map[int]string{}}
	b.list, _ = strconv.Atoi(strings.TrimSuffix(r.File, ".csv"))
	for _, cells := range lines[1:] {
		cell := func(name string) string { return cells[slices.Index(lines[0], name)] }
		if cell("customer") == "" { // it was erased
			continue
		}
		row := must(strconv.Atoi(cell("position")))
		b.stored = append(b.stored, row)
		if channel := cell(rules.ChannelColumn); channel != "" { // a withdrawn row keeps it
			b.drawn, b.channels[row] = append(b.drawn, row), channel
		}
		if cell("audit_ok") == "true" {
			b.callable = append(b.callable, row)
		} else if cell("audit_tags") == rules.TagUnsampled {
			b.unsampled = append(b.unsampled, row)
		}
	}
	return b
}

// explain keeps each state of the model that some order of the calls leads to, and that agrees with what the engine shows.
func (m *month) explain(calls []*monthCall) {
	m.seen = m.observe()
	drawing := map[string]bool{}
	for _, c := range calls {
		if c.partly != nil && c.outcome == unknown {
			calls = append(calls, &monthCall{text: c.text, outcome: unknown, apply: always(c.partly)})
		}
		if b := m.seen.batches[c.changes]; b != nil && (c.creates == c.changes || c.creates == listKey(b.list)) {
			c.drew, drawing[c.changes] = b, true
			m.logf("    commit %d: %s draws the rows %v of list %d", b.version, c.changes, b.drawn, b.list)
			m.checkSplit(c.changes, b)
		}
	}
	s := search{seen: m.seen, found: map[string]ledger{}, problems: map[string]bool{}}
	for _, l := range m.ledgers {
		s.from([]ledger{l}, calls)
	}
	if len(s.found) == 0 {
		m.failf("no order of the calls explains the outcome:\n%s", strings.Join(slices.Sorted(maps.Keys(s.problems)), "\n"))
	}
	m.ledgers = nil
	for _, key := range slices.Sorted(maps.Keys(s.found)) {
		m.ledgers = append(m.ledgers, s.found[key])
	}
	m.counts.add("check", checkOrder)
	if len(drawing) > 1 {
		m.counts.add("seen", "several draws at once")
	}
}

// A search tries every order of a round's calls.
type search struct {
	seen     observation
	found    map[string]ledger
	problems map[string]bool // why the other orders fail
}

// from goes on from the last of some states.
func (s search) from(states []ledger, left []*monthCall) {
	last := states[len(states)-1]
	if !slices.ContainsFunc(left, func(c *monthCall) bool { return c.outcome != unknown }) { // the rest may never have happened
		if err := last.compare(s.seen); err != nil {
			s.problems[err.Error()] = true
		} else {
			s.found[last.key()] = last
		}
	}
	for i, c := range left {
		if _, replay := last.draws[c.creates]; !replay && slices.ContainsFunc(left, c.commitsAfter) {
			continue
		}
		next := last.clone()
		if err := c.apply(&next, c, states); err != nil {
			s.problems[fmt.Sprintf("%.24s: %v", c.text, err)] = true
			continue
		}
		s.from(append(slices.Clip(states), next), slices.Delete(slices.Clone(left), i, i+1))
	}
}

// commitsAfter reports whether c has drawn after the other call took effect. A draw must be right at its commit, and not only at its start.
func (c *monthCall) commitsAfter(other *monthCall) bool {
	switch {
	case c.drew == nil || c.outcome == refused || other.outcome != acknowledged:
		return false
	case other.drew != nil:
		return other.drew.version < c.drew.version
	}
	return other.lastCommit < c.drew.version
}

func (l *ledger) compare(seen observation) error {
	inForce := 0
	for _, d := range l.draws {
		if d.undone {
			continue
		}
		inForce++
		b, entries := seen.batches[d.id], l.sent[d.list]
		if b == nil || b.list != d.list {
			return fmt.Errorf("batch %s is not in force with list %d", d.id, d.list)
		}
		erased := func(row int) bool { return l.erased[entries[row].customer()] }
		if at := slices.IndexFunc(b.stored, erased); at >= 0 {
			return fmt.Errorf("batch %s still has row %d, whose customer was erased", d.id, b.stored[at])
		}
		if want := slices.DeleteFunc(d.positions(), func(row int) bool { return l.optedOut(entries[row]) }); !slices.Equal(b.callable, want) {
			return fmt.Errorf("batch %s has the ok rows %v, want %v", d.id, b.callable, want)
		}
		if want := slices.DeleteFunc(slices.Clone(d.unsampled), erased); !slices.Equal(b.unsampled, want) {
			return fmt.Errorf("batch %s has the unsampled rows %v, want %v", d.id, b.unsampled, want)
		}
	}
	if inForce != len(seen.batches) {
		return fmt.Errorf("%d batches are in force, want %d", len(seen.batches), inForce)
	}
	for day, got := range seen.quotas {
		if want := l.quota(day); got != want {
			return fmt.Errorf("the quota of day %d is %+v, want %+v", day, got, want)
		}
	}
	return nil
}

func (m *month) checkSplit(id string, b *storedBatch) {
	all := m.ledgers[0].count(b.list, b.drawn)
	for channel, share := range split {
		own := slices.DeleteFunc(slices.Clone(b.drawn), func(row int) bool { return b.channels[row] != channel })
		for i, got := range m.ledgers[0].count(b.list, own) {
			if want := int(math.Round(float64(all[i]*share) / 3)); got != want {
				m.failf("batch %s gives %s %d of its %d rows in the %s, want %d", id, channel, got, all[i], provinces[i], want)
			}
		}
	}
}

// checkTables wants the diallers to have only the rows that the model has accepted as callable, and once settled all of them.
func (m *month) checkTables(settled bool) {
	if len(must(m.engine.PendingChanges())) > 0 {
		return
	}
	type delivered struct {
		channel   string
		list, row int
	}
	owed := map[delivered]bool{}
	for _, b := range m.seen.batches {
		for _, row := range b.callable {
			owed[delivered{b.channels[row], b.list, row}] = true
		}
	}
	for channel := range split {
		for _, cells := range m.selectRows("SELECT list, position FROM " + channel + "_ready WHERE audit_ok") {
			r := delivered{channel, must(strconv.Atoi(cells[0])), must(strconv.Atoi(cells[1]))}
			if !owed[r] {
				m.failf("%+v is in its table twice or by mistake, and nothing is pending", r)
			}
			delete(owed, r)
		}
		for _, cells := range m.selectRows("SELECT coalesce(customer, ''), audit_load FROM " + channel) {
			for customer, erased := range m.ledgers[0].erased {
				if erased && cells[0] == idOf(customer) {
					m.failf("%s was erased and is still in table %s, from the load %s, and nothing is pending", cells[0], channel, cells[1])
				}
			}
		}
	}
	if settled && len(owed) > 0 {
		m.failf("the tables lack %+v", slices.Collect(maps.Keys(owed)))
	}
}

func (m *month) selectRows(query string) (found [][2]string) {
	rows, err := m.targets[0].db.Query(query)
	if err != nil && strings.Contains(err.Error(), "no such table") {
		return nil // nothing has been loaded yet
	}
	check(err)
	defer rows.Close()
	for rows.Next() {
		var cells [2]string
		check(rows.Scan(&cells[0], &cells[1]))
		found = append(found, cells)
	}
	check(rows.Err())
	return found
}

// checkNoIDInState reads the database's files. Its log has every recent write, uncompressed.
func (m *month) checkNoIDInState() {
	folder := path.Join(stateFolder, "db")
	for _, name := range must(m.disk.memory.List(folder)) {
		file, err := m.disk.memory.Open(path.Join(folder, name))
		if err != nil { // a compaction has removed it
			continue
		}
		content := must(io.ReadAll(file))
		check(file.Close())
		if bytes.Contains(content, []byte("customer-")) {
			m.failf("db/%s has a customer's id", name)
		}
	}
}
