package modeltest

import (
	"context"
	"time"

	"sluice/stream"
)

// An operation is something that a user does. do reports whether the engine acknowledged it.
type operation struct {
	name string
	// weight says how often it is chosen, and whileRecovering how often between a restore and its recovery.
	weight, whileRecovering int
	do                      func(*episode) bool
}

var operations = []operation{
	{"run", 24, 2, (*episode).run},
	{"replay", 3, 3, (*episode).replay},
	{"replace", 5, 0, (*episode).replace},
	{"undo", 8, 0, (*episode).undo},
	{"approve", 12, 1, (*episode).approve},
	{"deliver --again", 6, 0, (*episode).deliverAgain},
	{"history import", 2, 0, (*episode).importHistory},
	{"results", 7, 0, (*episode).importResults},
	{"dnd add", 8, 2, (*episode).addDND},
	{"dnd import", 5, 0, (*episode).importDND},
	{"dnd import --sync", 3, 0, (*episode).syncDND},
	{"dnd undo", 8, 0, (*episode).undoDND},
	{"dnd remove", 4, 0, (*episode).removeDND},
	{"erase", 4, 0, (*episode).erase},
	{"purge", 2, 0, (*episode).purge},
	{"time passes", 8, 0, (*episode).passTime},
	{"backup", 7, 0, (*episode).takeBackup},
	{"recover", 0, 10, (*episode).recoverLoss},
}

func (e *episode) chooseOperation() operation {
	return weighted(e, operations, func(o operation) int {
		if e.recovering {
			return o.whileRecovering
		}
		return o.weight * e.emphasis[o.name]
	})
}

func weighted[T any](e *episode, choices []T, weight func(T) int) T {
	var urn []int
	for i, choice := range choices {
		for range weight(choice) {
			urn = append(urn, i)
		}
	}
	return choices[oneOf(e, urn...)]
}

// shortWait is how long a user waits for targets that may be out.
const shortWait = 150 * time.Millisecond

// An outcome is what the user learns of a call.
type outcome int

const (
	acknowledged outcome = iota
	refused              // nothing has happened
	unknown              // it failed or was killed, so it has happened wholly or not at all
)

// call makes a call to the engine, under the fault that is due. After a kill, it starts the engine again.
func (e *episode) call(do func(context.Context) error) outcome {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	after := func() bool { return false }
	if e.fault != nil {
		after, e.fault = e.fault(cancel), nil
	}
	err := do(ctx)
	if after() {
		e.logf("    no answer")
		return unknown
	} else if err == nil {
		return acknowledged
	}
	e.logf("    %v", err)
	if stream.Classify(err).Kind == stream.Failed {
		return unknown
	}
	return refused
}

// impatient returns a context for a call that waits for the targets. It soon ends if one of them is out.
func (e *episode) impatient(ctx context.Context) (context.Context, func()) {
	if len(e.down) > 0 {
		return context.WithTimeout(ctx, shortWait)
	}
	return context.WithTimeout(ctx, time.Second)
}

func (e *episode) passTime() bool {
	days := oneOf(e, 1, 3, cooldown-1, cooldown, keepFiles+1, keepContacts+1)
	e.clock.Add(int64(days) * int64(24*time.Hour))
	e.logf("%d days have passed", days)
	if e.chance(60) && e.purge() { // as the service does each day
		e.counts.add("operation", "purge")
	}
	return true
}

func (e *episode) purge() bool {
	e.logf("purge")
	var done *stream.Purge
	result := e.call(func(context.Context) (err error) {
		done, err = e.engine.Purge(false)
		return err
	})
	for _, r := range must(e.engine.Receipts()) {
		if v := e.inForce(r.Batch); v != nil && r.Purged {
			v.purged = true
		}
	}
	if result == acknowledged {
		e.logf("    %+v", *done)
		if len(done.Batches) > 0 {
			e.counts.add("seen", "a purge of stored rows")
		}
		if done.Contacts > 0 {
			e.counts.add("seen", "a purge of contacts")
		}
	}
	return result == acknowledged
}
