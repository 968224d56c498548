package stream_test

import (
	"fmt"
	"testing"
	"time"

	"sluice/stream"
)

// manyPeople returns a list with n people, and their numbers.
func manyPeople(n int) (csv string, phones []string) {
	csv = "phone\n"
	for i := range n {
		phones = append(phones, fmt.Sprint(13800000000+i))
		csv += phones[i] + "\n"
	}
	return csv, phones
}

func (r *rig) limitRate(rowsPerSecond int) { must(r.SetRate("crm", &rowsPerSecond)) }

func TestAnOptOutReachesAPurgedBatchWhoseRowsAreBeingRestored(t *testing.T) {
	t.Parallel()
	r := startRig(t)
	r.settings.Retention.FilesDays = 100
	csv, phones := manyPeople(60)
	must(r.withTable().run(r.write("a.csv", csv), as("plain", "a")))
	r.settle(t)
	r.today += 200
	must(r.Purge(false))
	imported := must(r.ImportDND(t.Context(), list("dnd.csv", csv), stream.DNDOptions{}))

	r.limitRate(20)
	undone := make(chan struct{})
	go func() {
		defer close(undone)
		must(r.UndoDND(t.Context(), imported.Import, stream.DNDOptions{}))
	}()
	for must(r.Await(t.Context(), "a", 0)).Receipt.Withdrawn > 0 { // then the state has restored the rows, and the table has not
		time.Sleep(10 * time.Millisecond)
	}
	must(r.AddDND(t.Context(), phones[59:], stream.DNDOptions{}))
	<-undone
	r.settle(t)
	r.expectCallable(t, phones[:59]...)
}

// hideFile takes the only stored file away, and returns a function that puts it back.
func (r *rig) hideFile() (putBack func()) {
	path := "/state/batches/" + must(r.fs.List("/state/batches"))[0]
	check(r.fs.Rename(path, "/hidden"))
	return func() { check(r.fs.Rename("/hidden", path)) }
}

func TestAnOptOutStopsALoadWhoseStoredFileIsLost(t *testing.T) {
	t.Parallel()
	r := startRig(t).withTable()
	r.limitRate(10)
	csv, phones := manyPeople(200)
	must(r.run(r.write("a.csv", csv), as("plain", "a")))
	for must(r.Await(t.Context(), "a", 0)).Receipt.Deliveries[0].Loaded == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	putBack := r.hideFile()
	must(r.AddDND(t.Context(), phones[199:], stream.DNDOptions{}))
	must(r.SetRate("crm", nil))
	must(r.Await(t.Context(), "a", time.Minute))
	r.expectCallable(t)

	putBack()
	must(r.Deliver("a", stream.DeliverOptions{}))
	r.settle(t)
	r.expectCallable(t, phones[:199]...)
}

func TestAnErasureIsRepeatedWhenItsStoredFileIsBack(t *testing.T) {
	t.Parallel()
	r := startRig(t).withTable()
	must(r.run(r.write("a.csv", "phone,name\n"+person+","+secret+"\n"), as("plain", "a")))
	r.settle(t)
	putBack := r.hideFile()
	if !must(r.Erase(t.Context(), person)).Incomplete {
		t.Error("an erasure that could not read a file says that it is complete")
	}
	putBack()
	must(r.Erase(t.Context(), person))
	if erased := must(r.Await(t.Context(), "a", 0)).Receipt.Erased; erased != 1 {
		t.Errorf("the receipt counts %d erased rows, want 1", erased)
	}
}
