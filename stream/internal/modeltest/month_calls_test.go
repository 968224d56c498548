package modeltest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"sluice/stream"
)

// A monthCall is one call of the engine, and its effect on the model.
type monthCall struct {
	text string
	// changes is the id of the batch that it makes, replaces or undoes. A round changes a batch only once, so that each draw can be seen.
	changes string
	// creates is the key of the draw that it makes.
	creates string
	// repeatable means that making it twice is as making it once.
	repeatable bool
	do         func(context.Context) error
	// apply changes l, or says why the call cannot have had its outcome at this point. earlier has the round's states up to here.
	apply func(l *ledger, c *monthCall, earlier []ledger) error
	// partly, if set, is what it may have done apart from the rest, if it has had no answer.
	partly func(*ledger)

	operation string
	outcome   outcome
	err       error
	// It has made no commit after lastCommit. If it has made a draw, that is the commit's number and drew has its rows.
	lastCommit uint64
	drew       *storedBatch
}

type monthOperation struct {
	name   string
	weight int
	// alone means that it takes several commits. It has a round to itself, and is repeated until it succeeds.
	alone bool
	// prepare returns nil if there is nothing to work on.
	prepare func(*month) *monthCall
}

var monthOperations = []monthOperation{
	{"run", 8, false, func(m *month) *monthCall { return m.send(fmt.Sprintf("b%02d", len(m.sent)), "") }},
	{"replace", 4, false, (*month).replace},
	{"top-up", 30, false, (*month).topUp},
	{"undo", 5, false, (*month).undo},
	{"results of a batch", 14, false, (*month).resultsOfBatch},
	{"dnd add --person", 2, false, (*month).optOut},
	{"results by number", 8, true, (*month).resultsByNumber},
	{"erase --person", 2, true, (*month).erasePerson},
	{"erase a number", 2, true, (*month).eraseNumber},
}

var errRefused = errors.New("it was refused")

// always is the apply of a call that is never refused.
func always(change func(*ledger)) func(*ledger, *monthCall, []ledger) error {
	return func(l *ledger, c *monthCall, _ []ledger) error {
		if c.outcome == refused {
			return errRefused
		}
		change(l)
		return nil
	}
}

// someDraw prefers those of the last days.
func (m *month) someDraw(wanted func(draw) bool) (_ draw, found bool) {
	l, since := m.ledgers[0], m.today()-oneOf(m.episode, 3, cooldown, cooldown, forGood)
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(l.draws)), func(key string) bool {
		d := l.draws[key]
		return d.replaced || d.day < since || !wanted(d)
	})
	if len(keys) == 0 {
		return draw{}, false
	}
	return l.draws[oneOf(m.episode, keys...)], true
}

func (m *month) someDay() int { return m.today() - oneOf(m.episode, 0, 0, 0, 1, dateTolerance) }

func (m *month) keepOrFree() string {
	return oneOf(m.episode, stream.ContactsKeep, stream.ContactsFree)
}

// writeList makes a list in which customers and numbers repeat.
func (m *month) writeList() (list int, path string) {
	list, text := len(m.sent), "phone,customer,province,list,position\n"
	var entries []entry
	for row := range 4 + m.random.IntN(24) {
		r := entry{m.random.IntN(customers * numbersEach), m.random.IntN(len(provinces))}
		if row > 0 && m.chance(25) {
			r.number = oneOf(m.episode, entries...).customer()*numbersEach + m.random.IntN(numbersEach)
		}
		entries = append(entries, r)
		text += fmt.Sprintf("%s,%s,%s,%d,%d\n", phoneOf(r.number), idOf(r.customer()), provinces[r.province], list, row)
	}
	m.sent, path = append(m.sent, entries), filepath.Join(m.folder, fmt.Sprint(list, ".csv"))
	check(os.WriteFile(path, []byte(text), 0o600))
	return list, path
}

// send replaces a batch if it has a choice about the contacts.
func (m *month) send(id, contacts string) *monthCall {
	list, path := m.writeList()
	day := m.someDay()
	options := stream.RunOptions{BatchOptions: stream.BatchOptions{Batch: id, Profile: monthProfile, Date: date(day), Replace: contacts != "", Contacts: contacts}}
	return &monthCall{
		text:    fmt.Sprintf("run list %d as %s for day %d, contacts %q: %v", list, id, day, contacts, m.sent[list]),
		changes: id, creates: listKey(list), repeatable: contacts == "",
		do: func(ctx context.Context) (err error) {
			wrongCall := m.engine.Run(ctx, []string{path}, options, func(_ stream.Receipt, problem error) { err = problem })
			return cmp.Or(wrongCall, err)
		},
		apply: func(l *ledger, c *monthCall, _ []ledger) error {
			_, old, _ := l.find(id)
			switch _, replay := l.draws[c.creates]; {
			case c.outcome == refused && old.isTopUp:
				return nil
			case old.isTopUp:
				return fmt.Errorf("the top-up %s was replaced", id)
			case c.outcome == refused:
				return errRefused
			case replay:
				return nil
			case c.drew == nil:
				return fmt.Errorf("batch %s is not recorded", id)
			}
			l.takeBack(id, contacts, true)
			eligible := l.eligible(list, day)
			due := l.due(list, day, eligible)
			unsampled := slices.DeleteFunc(slices.Clone(eligible), func(row int) bool { return slices.Contains(c.drew.drawn, row) })
			if err := l.release(c.creates, draw{id: id, list: list, day: day, unsampled: unsampled}, c.drew.drawn, eligible); err != nil {
				return err
			} else if got := l.count(list, c.drew.drawn); got != due {
				return fmt.Errorf("%s has drawn %v, and %v were due", id, got, due)
			}
			return nil
		},
	}
}

func (m *month) replace() *monthCall {
	d, found := m.someDraw(func(draw) bool { return true })
	if !found {
		return nil
	}
	return m.send(d.id, m.keepOrFree())
}

func (m *month) topUp() *monthCall {
	l, day, hopeful := m.ledgers[0], m.someDay(), m.chance(85)
	pool, found := m.someDraw(func(d draw) bool {
		return !d.undone && len(d.unsampled) > 0 && (!hopeful || l.due(d.list, day, l.eligibleInPool(d.list, day)) != byProvince{})
	})
	if !found {
		return nil
	}
	m.topUps++
	id := fmt.Sprintf("t%02d", m.topUps)
	// It draws from whichever list has the pool's id by then.
	due := func(l *ledger) (list int, counts byProvince) {
		_, d, _ := l.find(pool.id)
		return d.list, l.due(d.list, day, l.eligibleInPool(d.list, day))
	}
	return &monthCall{
		text: fmt.Sprintf("top up %s as %s for day %d", pool.id, id, day), changes: id, creates: id, repeatable: true,
		do: func(ctx context.Context) error {
			_, err := m.engine.TopUp(ctx, pool.id, stream.TopUpOptions{Batch: id, Date: date(day)})
			return err
		},
		apply: func(l *ledger, c *monthCall, earlier []ledger) error {
			list, counts := due(l)
			switch _, replay := l.draws[id]; {
			case c.outcome == refused && counts != byProvince{}:
				return fmt.Errorf("%s was refused, and %v were due", id, counts)
			case c.outcome == refused, replay:
				return nil
			case c.drew == nil:
				return fmt.Errorf("batch %s is not recorded", id)
			case c.drew.list != list:
				return fmt.Errorf("%s has rows of list %d, and its pool is list %d", id, c.drew.list, list)
			}
			// A top-up chooses its rows before it commits them. Places that open in between are left for the next one.
			got := l.count(list, c.drew.drawn)
			wasDue := slices.ContainsFunc(earlier, func(then ledger) bool {
				_, counts := due(&then)
				return counts == got
			})
			if err := l.release(id, draw{id: id, list: list, day: day, isTopUp: true}, c.drew.drawn, l.eligibleInPool(list, day)); err != nil || wasDue {
				return err
			}
			return fmt.Errorf("%s has drawn %v, and %v were due", id, got, counts)
		},
	}
}

func (m *month) undo() *monthCall {
	d, found := m.someDraw(func(d draw) bool { return !d.freed })
	if !found {
		return nil
	}
	contacts := m.keepOrFree()
	if d.undone {
		contacts = stream.ContactsFree
	}
	return &monthCall{
		text: fmt.Sprintf("undo %s, contacts %s", d.id, contacts), changes: d.id, repeatable: contacts == stream.ContactsFree,
		do: func(context.Context) error {
			_, err := m.engine.Undo(d.id, contacts)
			return err
		},
		apply: always(func(l *ledger) { l.takeBack(d.id, contacts, false) }),
	}
}

// someResults has results for many of the draws' numbers, and for one that they may lack.
func (m *month) someResults(draws ...draw) map[int]string {
	results := map[int]string{m.random.IntN(customers * numbersEach): resultFree}
	mostly := oneOf(m.episode, resultFree, resultFree, resultContacted)
	for _, d := range draws {
		for _, r := range d.rows {
			if m.chance(75) {
				results[r.number] = oneOf(m.episode, mostly, mostly, mostly, mostly, resultFree, resultContacted, resultInvalid, resultDND)
			}
		}
	}
	return results
}

// importResults gives each result to the draw whose key find returns.
func (m *month) importResults(id string, results map[int]string, find func(l *ledger, number int) string) *monthCall {
	var lines []string
	for _, number := range slices.Sorted(maps.Keys(results)) {
		lines = append(lines, fmt.Sprintf("%s,%s,%d", phoneOf(number), results[number], len(m.steps))) // the same file again would be a replay
	}
	today := m.today()
	call := &monthCall{
		text: fmt.Sprintf("results of %q: %v", id, results), repeatable: true,
		do: func(ctx context.Context) error {
			_, err := m.engine.ImportResults(ctx, asList("phone,outcome,step", lines), stream.ResultsOptions{Batch: id, Profile: monthProfile, OutcomeColumn: "outcome"})
			return err
		},
		apply: func(l *ledger, c *monthCall, _ []ledger) error {
			for number, result := range results {
				if known := l.report(find(l, number), number, result, today); (known || result == resultDND) && c.outcome == refused {
					return errRefused
				}
			}
			return nil
		},
	}
	if slices.Contains(slices.Collect(maps.Values(results)), resultDND) {
		call.partly = func(l *ledger) { // an import that is interrupted still records its opt-outs
			for number, result := range results {
				l.listedNumbers[number] = l.listedNumbers[number] || result == resultDND
			}
		}
	}
	return call
}

func hasContacts(d draw) bool { return len(d.rows) > 0 && !d.freed }

func (m *month) resultsOfBatch() *monthCall {
	d, found := m.someDraw(hasContacts)
	if !found {
		return nil
	}
	return m.importResults(d.id, m.someResults(d), func(l *ledger, _ int) string {
		key, _, _ := l.find(d.id)
		return key
	})
}

func (m *month) resultsByNumber() *monthCall {
	first, found := m.someDraw(hasContacts)
	if !found {
		return nil
	}
	second, _ := m.someDraw(hasContacts)
	return m.importResults("", m.someResults(first, second), (*ledger).lastRelease)
}

// someCustomer prefers one who has been drawn.
func (m *month) someCustomer() int {
	if d, found := m.someDraw(hasContacts); found && m.chance(60) {
		return oneOf(m.episode, d.rows...).customer()
	}
	return m.random.IntN(customers)
}

func (m *month) optOut() *monthCall {
	customer := m.someCustomer()
	return &monthCall{
		text: "dnd add --person " + idOf(customer), repeatable: true,
		do: func(ctx context.Context) error {
			_, err := m.engine.AddDND(ctx, nil, stream.DNDOptions{Person: idOf(customer)})
			return err
		},
		apply: always(func(l *ledger) { l.listed[customer] = true }),
	}
}

func (m *month) erasePerson() *monthCall {
	customer := m.someCustomer()
	return m.erase(customer, idOf(customer), (*stream.Engine).ErasePerson)
}

// eraseNumber takes a number that is callable, so its customer must be erased with it.
func (m *month) eraseNumber() *monthCall {
	d, found := m.someDraw(func(d draw) bool { return !d.undone && len(d.rows) > 0 })
	if !found {
		return nil
	}
	r := oneOf(m.episode, d.rows...)
	if m.ledgers[0].erased[r.customer()] {
		return nil
	}
	return m.erase(r.customer(), phoneOf(r.number), (*stream.Engine).Erase)
}

func (m *month) erase(customer int, text string, erase func(*stream.Engine, context.Context, string) (*stream.Erasure, error)) *monthCall {
	return &monthCall{
		text: "erase " + text,
		do: func(ctx context.Context) error {
			_, err := erase(m.engine, ctx, text)
			return err
		},
		apply: always(func(l *ledger) { l.listed[customer], l.erased[customer] = true, true }),
	}
}
