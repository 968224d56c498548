//go:build unix

package clustertest

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"
)

// A history records the operations on each number, and chooses the next one so that clients often meet on a number.
type history struct {
	mu       sync.Mutex
	byNumber map[string][]porcupine.Operation
	changes  int      // those chosen
	changed  []string // the number of each acknowledged change
}

// changesPerNumber keeps each number's history short. The checker's work can double with each unknown outcome.
const changesPerNumber = 8

// choose returns a change of the current number, or a look-up of one that was changed lately, which a stale node gets wrong.
func (h *history) choose() operation {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.changed) > 0 && rand.IntN(2) == 0 {
		return operation{verb: verbLookUp, number: h.changed[len(h.changed)-1-rand.IntN(min(len(h.changed), 10))]}
	}
	h.changes++
	op := operation{number: fmt.Sprint(13_900_000_000 + h.changes/changesPerNumber)}
	op.verb = []string{verbAdd, verbRemove, verbSubmit}[rand.IntN(3)]
	if op.verb == verbSubmit {
		op.batch = fmt.Sprint("probe", h.changes)
	}
	return op
}

// record adds an operation that began at start, on the given node, and has just ended.
func (h *history) record(client int, n *node, op operation, start time.Time, outcome string) {
	entry := porcupine.Operation{ClientId: client, Input: op, Output: outcome, Call: int64(start.Sub(epoch)), Return: int64(time.Since(epoch)), Metadata: n.id}
	h.mu.Lock()
	defer h.mu.Unlock()
	if outcome == unknown {
		entry.Return = never
	} else if op.verb != verbLookUp {
		h.changed = append(h.changed, op.number)
	}
	h.byNumber[op.number] = append(h.byNumber[op.number], entry)
}

// epoch is the zero of the operations' times, which are from the monotonic clock.
var epoch = time.Now()

func (h *history) acknowledged() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.changed)
}

// numbers, like check, is for after the clients have stopped.
func (h *history) numbers() []string { return slices.Sorted(maps.Keys(h.byNumber)) }

// check fails the test unless each number's history is linearizable.
func (h *history) check(c *cluster) {
	c.t.Helper()
	counts := map[string]int{}
	for _, number := range h.numbers() {
		ops := h.byNumber[number]
		if result, info := porcupine.CheckOperationsVerbose(model, ops, patience); result != porcupine.Ok {
			check(porcupine.VisualizePath(model, info, filepath.Join(c.artifacts, number+".html")))
			c.t.Fatalf("the history of %s is %s:\n%s", number, result, describe(ops))
		}
		for _, op := range ops {
			if op.Output == unknown {
				counts[unknown]++
			} else {
				counts[op.Input.(operation).verb]++
			}
		}
	}
	c.note("the histories of %d numbers are linearizable: %v", len(h.byNumber), counts)
}

func describe(ops []porcupine.Operation) string {
	clock := func(at int64) string {
		if at == never {
			return "never"
		}
		return epoch.Add(time.Duration(at)).Format("15:04:05.000")
	}
	var text strings.Builder
	for _, op := range slices.SortedFunc(slices.Values(ops), func(a, b porcupine.Operation) int { return cmp.Compare(a.Call, b.Call) }) {
		fmt.Fprintf(&text, "%s to %s, on %s: %s\n", clock(op.Call), clock(op.Return), op.Metadata, model.DescribeOperation(op.Input, op.Output))
	}
	return text.String()
}
