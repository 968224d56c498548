// Package staging takes batches from tables that senders copy rows into, and answers in another table.
//
// It keeps nothing itself. The replies say which batches are open, and the state which of those are recorded.
package staging

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"sluice/sinks"
	"sluice/stream"
)

// Settings are one entry of the configuration's staging section.
type Settings struct {
	URL        string `yaml:"url"`
	Table      string `yaml:"table"`
	EndTable   string `yaml:"end_table"`
	ReplyTable string `yaml:"reply_table"`
	// BatchColumn is in the first two tables, and CountColumn in the second.
	BatchColumn   string        `yaml:"batch_column"`
	CountColumn   string        `yaml:"count_column"`
	Columns       []string      `yaml:"columns"` // all if it is empty
	Profile       string        `yaml:"profile"`
	Sender        string        `yaml:"sender"`
	Poll          time.Duration `yaml:"poll"`
	RowsPerSecond int           `yaml:"rows_per_second"`
}

// DefaultSettings name no database and no table.
func DefaultSettings() Settings {
	return Settings{BatchColumn: "batch_id", CountColumn: "row_count", Poll: 10 * time.Second}
}

// Validate reports the first setting that is wrong.
func (s Settings) Validate() error {
	switch tables := []string{s.Table, s.EndTable, s.ReplyTable}; {
	case s.URL == "" || slices.Contains(tables, "") || len(slices.Compact(slices.Sorted(slices.Values(tables)))) < len(tables):
		return errors.New("it needs a url, and three different tables: table, end_table and reply_table")
	case s.Poll < 10*time.Millisecond || s.RowsPerSecond < 0:
		return errors.New("poll must be at least 10ms, and rows_per_second cannot be negative")
	}
	address, err := sinks.ParseAddress(s.URL)
	if err == nil && !address.IsDatabase() {
		return errors.New("its url must start with oracle://, postgres:// or sqlite:") //nolint:staticcheck // a scheme ends so
	}
	return err
}

// A Watcher polls one table of ends.
type Watcher struct {
	name     string
	settings Settings
	mailbox  sinks.Mailbox
	engine   func() *stream.Engine
	work     sync.WaitGroup

	mu sync.Mutex
	// claimed has the senders' ids of the batches whose replies are being kept up to date.
	claimed map[string]bool
	// problems are by the same ids, and under "" that of the poll itself.
	problems map[string]string
}

// New takes settings that are valid. engine returns the one with the settings in force.
func New(name string, s Settings, engine func() *stream.Engine) *Watcher {
	address, _ := sinks.ParseAddress(s.URL)
	return &Watcher{name: name, settings: s, engine: engine, claimed: map[string]bool{}, problems: map[string]string{}, mailbox: sinks.Mailbox{
		Address: address, Ends: s.EndTable, Replies: s.ReplyTable, BatchColumn: s.BatchColumn,
		Final: []string{stream.StatusDone, stream.StatusRefused, stream.StatusUndone},
	}}
}

// Pending returns what cannot go on, and why.
func (w *Watcher) Pending() (pending []stream.Pending) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, batch := range slices.Sorted(maps.Keys(w.problems)) {
		pending = append(pending, stream.Pending{Via: "staging", Name: w.name + "/" + cmp.Or(batch, w.settings.EndTable), Waiting: "to be tried again: " + w.problems[batch]})
	}
	return pending
}

// setProblem logs a problem once, and takes nil for its end.
func (w *Watcher) setProblem(ctx context.Context, batch string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		delete(w.problems, batch)
	} else if message := stream.Classify(err).Message; ctx.Err() == nil && message != w.problems[batch] {
		w.problems[batch] = message
		slog.Warn("a staging table waits", "staging", w.name, "batch", batch, "error", message)
	}
}

// Run takes batches until intake ends, and goes on with audits and replies until work does.
func (w *Watcher) Run(intake, work context.Context) error {
	defer w.work.Wait()
	for w.poll(intake, work); stream.Sleep(intake, w.settings.Poll) == nil; {
		w.poll(intake, work)
	}
	return nil
}

// The columns that the table of ends may have, beside the two that it must.
const (
	profileColumn = "profile"
	senderColumn  = "sender"
	dateColumn    = "batch_date"
)

// poll takes one batch at a time, to spare the database.
func (w *Watcher) poll(intake, work context.Context) {
	// A batch whose last reply is written after this would else be taken again from a stale list.
	w.mu.Lock()
	claimed := maps.Clone(w.claimed)
	w.mu.Unlock()
	all, err := w.mailbox.Announcements(intake, w.settings.CountColumn, profileColumn, senderColumn, dateColumn)
	if err == nil && len(all) > 0 {
		if _, has := all[0].Cells[w.settings.CountColumn]; !has {
			err = fmt.Errorf("%s has no column %q: mend count_column", w.settings.EndTable, w.settings.CountColumn)
		}
	}
	w.setProblem(intake, "", err)
	if err != nil {
		return
	}
	byBatch := map[string][]sinks.Announcement{}
	for _, a := range all {
		byBatch[a.Batch] = append(byBatch[a.Batch], a)
	}
	w.mu.Lock()
	maps.DeleteFunc(w.problems, func(batch, _ string) bool { return byBatch[batch] == nil })
	w.mu.Unlock()
	for _, a := range all {
		if claimed[a.Batch] || intake.Err() != nil {
			continue
		}
		claimed[a.Batch] = true
		w.setProblem(work, a.Batch, w.process(work, byBatch[a.Batch]))
	}
}
