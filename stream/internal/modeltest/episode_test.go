package modeltest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"sluice/rules"
	"sluice/sinks"
	"sluice/state"
	"sluice/stream"
)

const stepsPerEpisode = 40

// firstDay is in the past, because the targets date their ledgers by the real clock.
var firstDay = time.Date(2020, time.March, 1, 6, 0, 0, 0, time.UTC)

func date(day int) string { return firstDay.AddDate(0, 0, day).Format(time.DateOnly) }

// An episode is one state folder with its targets, from empty to the last check.
type episode struct {
	known
	random *rand.Rand
	// emphasis multiplies the weights of operations and faults. Episodes that favour a few of them reach rare orders sooner.
	emphasis map[string]int
	counts   *counts
	steps    []string
	folder   string
	cleanUp  []func()

	sinks    []*sink
	proxies  []*proxy
	targets  []*target
	settings stream.Settings
	clock    atomic.Int64 // the time since firstDay

	disk   *disk
	store  *state.Store
	engine *stream.Engine
	dead   atomic.Bool // from a kill until the engine is buried

	lists []list
	// called has, for each version, those who have ever been callable in a target. No restore takes that back.
	called map[int]people

	// fault is the one that will interrupt the next call, and down has the sinks that are out.
	fault  func(cancel func()) (after func() (killed bool))
	reach  []int // a fault strikes within one of these numbers of accesses
	down   []*sink
	backup *backup
	// recovering lasts from a restore until recover has lifted the hold. owed has the opt-outs that it must find.
	recovering bool
	owed       people
	restored   dndDays
}

// A violation is a promise that the engine has broken.
type violation struct{ error }

func (e *episode) failf(format string, args ...any) { panic(violation{fmt.Errorf(format, args...)}) }

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func runEpisode(seed int, parent string, total *counts, play func(*episode)) (steps []string, err error) {
	e := &episode{
		known:  known{loads: map[string]int{}, batches: map[string]batchState{}},
		random: rand.New(rand.NewPCG(uint64(seed), 0)), counts: total, called: map[int]people{}, disk: newDisk(),
	}
	defer func() {
		switch problem := recover().(type) {
		case nil:
		case violation:
			err = problem
		default:
			err = fmt.Errorf("%v\n%s", problem, debug.Stack())
		}
		steps = e.steps
		for _, f := range slices.Backward(e.cleanUp) {
			f()
		}
	}()
	e.folder = must(os.MkdirTemp(parent, ""))
	e.atEnd(func() { _ = os.RemoveAll(e.folder) })
	play(e)
	return nil, nil
}

// mixEverything is an episode with every operation and every fault, one call at a time.
func (e *episode) mixEverything() {
	e.setUp()
	for range stepsPerEpisode {
		e.step()
	}
	e.settle()
}

func (e *episode) atEnd(f func()) { e.cleanUp = append(e.cleanUp, f) }

func (e *episode) logf(format string, args ...any) {
	e.steps = append(e.steps, fmt.Sprintf("day %d: ", e.today())+fmt.Sprintf(format, args...))
}

func (e *episode) setUp() {
	e.emphasis, e.reach = map[string]int{}, []int{3, 10, 30}
	for _, o := range operations {
		e.emphasis[o.name] = oneOf(e, 1, 1, 4)
	}
	for _, f := range faults {
		e.emphasis[f.name] = oneOf(e, 1, 1, 4)
	}
	e.addSQLite()
	e.addKafka()
	if address := os.Getenv("SLUICE_TEST_POSTGRES_URL"); address != "" {
		e.addPostgres(address)
	}
	e.configure()
	e.atEnd(e.stop)
	e.start()
}

// configure makes a profile for each target, one for all of them, and one that holds a batch with any failed row.
func (e *episode) configure() {
	s := stream.DefaultSettings()
	s.Timezone, s.DateToleranceDays, s.Retention = "UTC", dateTolerance, stream.Retention{FilesDays: keepFiles, ContactsDays: keepContacts}
	s.Sinks, s.Profiles = map[string]sinks.Settings{}, map[string]stream.Profile{}
	for _, sink := range e.sinks {
		own := sinks.DefaultSettings()
		own.URL, own.Timeout, own.Health.Off = sink.url, 2*time.Second, true
		own.RowsPerSecond = oneOf(e, 0, 0, 60) // under the cap, a load has several chunks
		s.Sinks[sink.name] = own
	}
	profile := func(targets ...*target) stream.Profile {
		p := stream.Profile{Profile: rules.Profile{Phone: rules.Phone{Country: "CN"}, Cooldowns: []rules.Cooldown{{Days: cooldown, Max: 1, Scope: rules.ScopeAll}}}}
		for _, t := range targets {
			p.Deliver = append(p.Deliver, stream.Target{Sink: t.sink, Table: t.table})
			if t.allRows {
				p.Deliver[len(p.Deliver)-1].Rows = stream.RowsAll
			}
		}
		return p
	}
	for i, t := range e.targets {
		s.Profiles[fmt.Sprint(t.sink, i)] = profile(t)
	}
	wary := profile(oneOf(e, e.targets...))
	wary.HoldAbove = new(0.0)
	s.Profiles["all"], s.Profiles["wary"] = profile(e.targets...), wary
	e.settings = s
}

func (e *episode) now() time.Time { return firstDay.Add(time.Duration(e.clock.Load())) }

func (e *episode) today() int { return int(time.Duration(e.clock.Load()) / (24 * time.Hour)) }

// start does what the service does when it starts.
func (e *episode) start() {
	e.store = must(state.Open(stateFolder, state.Options{FS: e.disk}))
	e.engine = must(stream.NewEngine(e.store, e.settings, e.now))
	ctx, cancel := context.WithTimeout(context.Background(), shortWait)
	defer cancel()
	e.engine.Recover(ctx)
	check(e.engine.DeliverAll())
}

func (e *episode) stop() {
	if e.engine != nil {
		e.engine.Close()
		_ = e.store.Close() // the next start judges what is left
		e.engine = nil
	}
}

// tick does what the service's timer does. Its failures show as work that is left.
func (e *episode) tick() {
	ctx, cancel := context.WithTimeout(context.Background(), shortWait)
	defer cancel()
	_ = e.engine.Reconcile(ctx)
}

func (e *episode) step() {
	e.liftSomeFaults()
	if e.chance(75) {
		e.injectFault()
	}
	for logged := len(e.steps); len(e.steps) == logged; { // an operation with nothing to work on logs nothing
		if o := e.chooseOperation(); o.do(e) {
			e.counts.add("operation", o.name)
		}
	}
	e.tick()
	e.checkTargets(false)
	if e.chance(4) {
		e.settle()
	}
}

// settle lifts every fault, and wants the targets to converge with no help but the service's timers.
func (e *episode) settle() {
	e.converge()
	e.checkState()
	e.checkTargets(true)
	e.counts.add("check", checkConverged)
}

func (e *episode) converge() {
	e.logf("all faults are lifted")
	e.liftAllFaults()
	deadline := time.Now().Add(3 * time.Minute) // the engine retries at least once a minute
	for e.recovering {
		if e.recoverLoss(); time.Now().After(deadline) {
			e.failf("recover does not lift the hold")
		}
	}
	e.engine.Recover(context.Background())
	for e.tick(); len(e.openWork()) > 0; e.tick() {
		if time.Now().After(deadline) {
			e.failf("the targets do not converge: %+v", e.openWork())
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func (e *episode) openWork() (work []any) {
	for _, change := range must(e.engine.PendingChanges()) {
		work = append(work, change)
	}
	for _, sink := range must(e.engine.Sinks()) {
		for _, d := range sink.Deliveries {
			work = append(work, d)
		}
	}
	return work
}

func (e *episode) chance(percent int) bool { return e.random.IntN(100) < percent }

func oneOf[T any](e *episode, choices ...T) T { return choices[e.random.IntN(len(choices))] }

// somePeople returns from one to most people.
func (e *episode) somePeople(most int) (chosen people) {
	for range 1 + e.random.IntN(most) {
		chosen |= only(person(e.random.IntN(population)))
	}
	return chosen
}

// manyPeople returns more than half of them, on average.
func (e *episode) manyPeople() people {
	some := e.somePeople(population)
	return some | e.somePeople(population)
}
