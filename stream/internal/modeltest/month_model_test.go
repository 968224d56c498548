package modeltest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"sluice/rules"
	"sluice/stream"
)

const (
	customers   = 30
	numbersEach = 3
)

// The last province has no quota, and gets the sample's size.
var provinces = [...]string{"east", "north", "west"}

type byProvince [len(provinces)]int

// An entry is a row of a list. A number belongs to one customer.
type entry struct{ number, province int }

func (r entry) customer() int { return r.number / numbersEach }

func phoneOf(number int) string { return fmt.Sprintf("13800000%03d", number) }
func idOf(customer int) string  { return fmt.Sprintf("customer-%02d", customer) }

// A survey is the settings and the lists of an episode. Lists are only added.
type survey struct {
	per    rules.Period
	quotas byProvince
	sent   [][]entry
}

// period returns the same value for all days of one week or month.
func (s *survey) period(day int) int {
	if s.per == rules.Week {
		_, week := firstDay.AddDate(0, 0, day).ISOWeek()
		return week
	}
	year, month, _ := firstDay.AddDate(0, 0, day).Date()
	return year*12 + int(month)
}

// The results of a call, as the call centre spells them.
const (
	resultFree      = "no answer"
	resultInvalid   = "dead line"
	resultContacted = "interviewed"
	resultDND       = "never again"
)

type contact struct {
	day    int
	result string
}

func (c contact) reached() bool   { return c.result == resultContacted || c.result == resultDND }
func (c contact) givenBack() bool { return c.result == resultFree || c.result == resultInvalid }

func (c contact) blocks(day int) bool { return !c.givenBack() && max(c.day-day, day-c.day) < cooldown }

func (c contact) after(result string, today int) contact {
	switch {
	case c.reached() && result == resultDND:
		return contact{c.day, result}
	case c.reached(), c.result == resultInvalid && (result == resultFree || result == resultInvalid):
		return c
	case result == resultFree:
		return contact{c.day, result}
	}
	return contact{today, result}
}

// A drawnRow has a contact for its number, and one for its customer.
type drawnRow struct {
	entry
	row                int
	ofNumber, ofPerson contact
	rank               int // above that of each earlier release of the number
}

// A draw is a version of a batch: a list's own sample, or a top-up.
type draw struct {
	id        string
	list, day int
	isTopUp   bool
	rows      []drawnRow
	unsampled []int
	// undone also holds if it was replaced. freed means that its contacts are gone.
	undone, replaced, freed bool
}

// A ledger is the model: all that the verdicts and the quotas may depend on. It shares no code with the engine.
type ledger struct {
	*survey
	draws         map[string]draw // by top-up, or by list
	listedNumbers [customers * numbersEach]bool
	listed        [customers]bool
	erased        [customers]bool
}

// clone shares the draws' rows, so a change must copy those.
func (l ledger) clone() ledger {
	l.draws = maps.Clone(l.draws)
	return l
}

func (l *ledger) key() string { return fmt.Sprint(l.draws, l.listedNumbers, l.listed, l.erased) }

func listKey(list int) string { return fmt.Sprint("list ", list) }

// find returns the version that has an id now.
func (l *ledger) find(id string) (key string, _ draw, found bool) {
	for key, d := range l.draws {
		if d.id == id && !d.replaced {
			return key, d, true
		}
	}
	return "", draw{}, false
}

func (l *ledger) optedOut(r entry) bool { return l.listed[r.customer()] || l.listedNumbers[r.number] }

// obstacle says why a row may not be called on a day, or returns "".
func (l *ledger) obstacle(r entry, day int) string {
	if l.optedOut(r) {
		return "has opted out"
	}
	for _, d := range l.draws {
		for _, earlier := range d.rows {
			switch {
			case d.freed:
			case earlier.number == r.number && earlier.ofNumber.result == resultInvalid:
				return "is a dead number"
			case earlier.number == r.number && earlier.ofNumber.blocks(day), earlier.customer() == r.customer() && earlier.ofPerson.blocks(day):
				return "is within the cool-down from batch " + d.id
			}
		}
	}
	return ""
}

// eligible returns the rows of a new list that may be drawn: for each customer, the first that is neither blocked nor a duplicate.
func (l *ledger) eligible(list, day int) (rows []int) {
	numbers, passed := map[int]bool{}, map[int]bool{}
	for row, r := range l.sent[list] {
		if !numbers[r.number] && !passed[r.customer()] && l.obstacle(r, day) == "" {
			rows, passed[r.customer()] = append(rows, row), true
		}
		numbers[r.number] = true
	}
	return rows
}

// pool returns the unsampled rows of a list that no top-up holds.
func (l *ledger) pool(list int) []int {
	own := l.draws[listKey(list)]
	if own.undone {
		return nil
	}
	rows := slices.Clone(own.unsampled)
	for _, d := range l.draws {
		if d.isTopUp && d.list == list && !d.freed {
			rows = slices.DeleteFunc(rows, func(row int) bool { return slices.Contains(d.positions(), row) })
		}
	}
	return rows
}

func (l *ledger) eligibleInPool(list, day int) []int {
	return slices.DeleteFunc(l.pool(list), func(row int) bool { return l.obstacle(l.sent[list][row], day) != "" })
}

func (d draw) positions() (rows []int) {
	for _, r := range d.rows {
		rows = append(rows, r.row)
	}
	return rows
}

// progress is a stratum's line of the quota.
type progress struct{ Wanted, Drawn, GivenBack, Reached, Open, Pool int }

func (l *ledger) quota(day int) (lines [len(provinces)]progress) {
	for _, d := range l.draws {
		if d.undone || l.period(d.day) != l.period(day) {
			continue
		}
		for _, r := range d.rows {
			line := &lines[r.province]
			line.Drawn++
			if r.ofNumber.givenBack() {
				line.GivenBack++
			} else if r.ofNumber.reached() {
				line.Reached++
			}
		}
		if !d.isTopUp {
			for _, row := range l.pool(d.list) {
				lines[l.sent[d.list][row].province].Pool++
			}
		}
	}
	for i, line := range lines {
		lines[i].Wanted, lines[i].Open = l.quotas[i], max(l.quotas[i]-line.Drawn+line.GivenBack, 0)
	}
	return lines
}

func (l *ledger) count(list int, rows []int) (counts byProvince) {
	for _, row := range rows {
		counts[l.sent[list][row].province]++
	}
	return counts
}

// due returns how many of some eligible rows must be drawn.
func (l *ledger) due(list, day int, eligible []int) byProvince {
	counts := l.count(list, eligible)
	for i, line := range l.quota(day) {
		counts[i] = min(counts[i], line.Open)
	}
	return counts
}

// release adds a draw, unless it calls somebody by mistake or overdraws a quota.
func (l *ledger) release(key string, d draw, drawn, eligible []int) error {
	for _, row := range drawn {
		r := l.sent[d.list][row]
		if !slices.Contains(eligible, row) {
			return fmt.Errorf("%s has drawn row %d, which %s", d.id, row, cmp.Or(l.obstacle(r, d.day), "is not its customer's first, or not in the pool"))
		}
		added := drawnRow{entry: r, row: row, ofNumber: contact{day: d.day}, ofPerson: contact{day: d.day}}
		for _, other := range l.draws {
			for _, earlier := range other.rows {
				if earlier.number == r.number {
					added.rank = max(added.rank, earlier.rank+1)
				}
			}
		}
		d.rows = append(d.rows, added)
	}
	for i, line := range l.quota(d.day) {
		if got := l.count(d.list, drawn)[i]; got > line.Open {
			return fmt.Errorf("%s has drawn %d in the %s, with %d places open", d.id, got, provinces[i], line.Open)
		}
	}
	l.draws[key] = d
	return nil
}

// takeBack undoes or replaces the version that has an id.
func (l *ledger) takeBack(id, contacts string, replaced bool) {
	if key, d, found := l.find(id); found {
		d.undone, d.replaced, d.freed = true, replaced, d.freed || contacts == stream.ContactsFree
		l.draws[key] = d
	}
}

// report applies the result of a call to one draw, and returns whether that has a contact for the number.
func (l *ledger) report(key string, number int, result string, today int) bool {
	if result == resultDND {
		l.listedNumbers[number] = true
	}
	d := l.draws[key]
	at := slices.IndexFunc(d.rows, func(r drawnRow) bool { return r.number == number })
	if at < 0 || d.freed || d.replaced || l.erased[number/numbersEach] {
		return false
	}
	d.rows = slices.Clone(d.rows)
	r := &d.rows[at]
	r.ofNumber = r.ofNumber.after(result, today)
	if !d.undone { // only the stored file says whose number it is
		r.ofPerson = r.ofNumber
	}
	l.draws[key] = d
	return true
}

// lastRelease returns the key of the draw that a result without a batch goes to.
func (l *ledger) lastRelease(number int) (last string) {
	lastDay, lastRank := -forGood, 0
	for key, d := range l.draws {
		for _, r := range d.rows {
			day := d.day
			if d.replaced { // its date has gone with its record
				day = r.ofNumber.day
			}
			if r.number == number && !d.freed && cmp.Or(day-lastDay, r.rank-lastRank) > 0 {
				last, lastDay, lastRank = key, day, r.rank
			}
		}
	}
	return last
}
