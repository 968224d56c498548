package modeltest

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sluice/rules"
	"sluice/sinks"
	"sluice/stream"
)

const (
	monthProfile   = "survey"
	roundsPerMonth = 30
)

// split has each channel's share of three. A channel has a table of its own.
var split = rules.Split{"cati": 2, "web": 1}

var monthFaults = []fault{
	{"kill", 6, (*episode).killSoon},
	{"cancel", 2, (*episode).cancelSoon},
	{"full disk", 1, (*episode).fillSoon},
}

func TestQuotasAndPersonsAreExact(t *testing.T) {
	required := []string{"seen: a kill before the answer", "seen: several draws at once", "check: " + checkOrder, "check: " + checkConverged}
	for _, o := range monthOperations {
		required = append(required, "operation: "+o.name)
	}
	for _, f := range monthFaults {
		required = append(required, "fault: "+f.name)
	}
	runEpisodes(t, playMonth, 45, required)
}

// A month is an episode whose steps are rounds: several calls at once, often with a fault.
type month struct {
	*episode
	*survey
	// ledgers has each state of the model that agrees with all that has been seen. A call without an answer may leave several.
	ledgers []ledger
	seen    observation
	topUps  int
}

func playMonth(e *episode) {
	s := &survey{per: oneOf(e, rules.Week, rules.Month), quotas: byProvince{1 + e.random.IntN(3), 2 + e.random.IntN(6), 3}}
	m := &month{episode: e, survey: s, ledgers: []ledger{{survey: s, draws: map[string]draw{}}}}
	m.setUp()
	for range roundsPerMonth {
		if e.chance(20) {
			e.clock.Add(int64(oneOf(e, 1, 3, cooldown-1, cooldown)) * int64(24*time.Hour))
		}
		if e.chance(50) {
			if f := weighted(e, monthFaults, func(f fault) int { return f.weight }); f.inject(e) {
				e.counts.add("fault", f.name)
			}
		}
		m.playRound()
		if e.chance(10) {
			m.settle()
		}
	}
	m.settle()
}

func (m *month) setUp() {
	m.reach = []int{10, 30, 60}
	m.addSQLite()
	sink := sinks.DefaultSettings()
	sink.URL, sink.Timeout, sink.Health.Off = m.sinks[0].url, 2*time.Second, true
	p := stream.Profile{
		Profile: rules.Profile{
			Phone: rules.Phone{Country: "CN"}, Cooldowns: []rules.Cooldown{{Days: cooldown, Max: 1, Scope: rules.ScopeAll}},
			Person: "customer", Split: split, InvalidDays: new(roundsPerMonth * cooldown * 2),
			Sample: &rules.Sample{
				By: []string{"province"}, Per: m.per, Size: m.quotas[2],
				Quotas: rules.QuotaSource{Sizes: map[string]int{provinces[0]: m.quotas[0], provinces[1]: m.quotas[1]}},
			},
		},
		Outcomes: map[string]string{resultFree: "free", resultInvalid: "invalid", resultContacted: "contacted", resultDND: "dnd"},
	}
	for channel := range split {
		p.Deliver = append(p.Deliver, stream.Target{Sink: "sqlite", Table: channel, When: &rules.When{Column: rules.ChannelColumn, In: []string{channel}}})
	}
	s := stream.DefaultSettings()
	s.Timezone, s.DateToleranceDays = "UTC", dateTolerance
	s.Sinks, s.Profiles = map[string]sinks.Settings{"sqlite": sink}, map[string]stream.Profile{monthProfile: p}
	m.settings = s
	m.atEnd(m.stop)
	m.start()
	m.logf("the quotas are %v per %s", m.quotas, m.per)
}

func (m *month) playRound() {
	calls, alone := m.chooseCalls()
	m.logf("round")
	for _, c := range calls {
		m.logf("  %s", c.text)
	}
	m.makeCalls(calls)
	if alone && calls[0].outcome == unknown {
		m.makeCalls(calls)
	}
	m.tick()
	m.explain(calls)
	m.checkTables(false)
}

func (m *month) chooseCalls() (calls []*monthCall, alone bool) {
	for wanted := 1 + m.random.IntN(4); len(calls) < wanted; {
		o := weighted(m.episode, monthOperations, func(o monthOperation) int { return o.weight })
		if o.alone && calls != nil {
			continue
		}
		c := o.prepare(m)
		if c == nil || c.changes != "" && slices.ContainsFunc(calls, func(other *monthCall) bool { return other.changes == c.changes }) {
			continue
		}
		c.operation, calls = o.name, append(calls, c)
		if o.alone {
			return calls, true
		} else if c.repeatable && m.chance(10) { // as an impatient client does
			calls = append(calls, new(*c))
		}
	}
	return calls, false
}

// makeCalls makes them all at once, under the fault that is due.
func (m *month) makeCalls(calls []*monthCall) {
	faulty := m.fault != nil
	m.disk.slow.Store(len(calls) > 1)
	m.call(func(ctx context.Context) error {
		if faulty { // on a full disk, an opt-out waits long for its targets
			var cancel func()
			ctx, cancel = m.impatient(ctx)
			defer cancel()
		}
		var running sync.WaitGroup
		for _, c := range calls {
			delay := time.Duration(m.random.IntN(4*len(calls))) * time.Millisecond
			running.Go(func() {
				time.Sleep(delay)
				c.err, c.outcome = c.do(ctx), acknowledged
				c.lastCommit = m.store.Seq()
				if m.dead.Load() || c.err != nil && stream.Classify(c.err).Kind == stream.Failed {
					c.outcome = unknown
				} else if c.err != nil {
					c.outcome = refused
				}
			})
		}
		running.Wait()
		return nil
	})
	m.disk.slow.Store(false)
	m.freeDisk()
	for _, c := range calls {
		m.logf("    %.24s: %s, by commit %d, error %v", c.text, [...]string{"acknowledged", "refused", "unknown"}[c.outcome], c.lastCommit, c.err)
		if c.outcome == acknowledged {
			m.counts.add("operation", c.operation)
		} else if c.outcome == unknown && !faulty && !asksToRepeat(c.err) {
			m.failf("a call has failed without a fault: %v", c.err)
		}
	}
}

// asksToRepeat reports whether a call has given way to a concurrent one.
func asksToRepeat(err error) bool { return strings.Contains(err.Error(), "run the command again") }

func (m *month) settle() {
	m.converge()
	m.explain(nil)
	m.checkTables(true)
	m.checkNoIDInState()
	m.counts.add("check", checkConverged)
}
