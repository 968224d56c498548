package main

import (
	"bufio"
	"bytes"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"sluice/cmd/internal/api"
	"sluice/state"
	"sluice/stream"
)

// own makes the test the owner of the state folder, as a long run would be.
func (w workplace) own() (leave func()) {
	store := must(state.Open(w.path("state"), state.Options{}))
	engine := must(stream.NewEngine(store, stream.DefaultSettings(), time.Now))
	server := must(api.Serve(w.path("state"), api.Host{Engine: func() *stream.Engine { return engine }}))
	return func() {
		server.Close(w.Context())
		check(store.Close())
	}
}

func TestCommandsReachTheOwnerAndASecondRunWaits(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.folder = w.path(strings.Repeat("too-long-for-a-socket-", 8))
	check(os.Mkdir(w.folder, 0o777))
	check(os.WriteFile(w.path("a.csv"), []byte("phone\n13800138001\n13800138002\n"), 0o666))
	leave := w.own()

	var receipt bytes.Buffer
	second := w.command("run", "a.csv", "--country", "CN", "--json")
	second.Stdout = &receipt
	notices := bufio.NewReader(must(second.StderrPipe()))
	check(second.Start())
	if notice := must(notices.ReadString('\n')); !strings.Contains(notice, "waiting for another sluice") {
		t.Errorf("the second run said %q", notice)
	}
	w.sluice("dnd", "add", "13800138001", "--country", "CN")
	if batches := w.sluice("batch", "list"); batches != "" {
		t.Errorf("the second run did not wait:\n%s", batches)
	}
	leave()
	if check(second.Wait()); !strings.Contains(receipt.String(), `"ok":1,"tags":{"dnd":1}`) {
		t.Errorf("the second run gave %s", &receipt)
	}
}

func TestProcessesAtOnceLoseNoChange(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	var all sync.WaitGroup
	for _, digit := range "01234567" {
		all.Go(func() {
			if output, err := w.command("dnd", "add", "+861380013800"+string(digit)).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
	all.Wait()
	w.sluice("dnd", "export", "dnd.csv")
	if list := string(must(os.ReadFile(w.path("dnd.csv")))); strings.Count(list, "+86") != 8 {
		t.Errorf("the list is\n%s", list)
	}
}
