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
	"sluice/stream/internal/fault"
	"sluice/stream/internal/source"
)

// Settings are one entry of the configuration's staging section.
type Settings struct {
	URL        string `yaml:"url"`
	Table      string `yaml:"table"`
	EndTable   string `yaml:"end_table"`
	ReplyTable string `yaml:"reply_table"`
	// BatchColumn is in Table and EndTable. CountColumn is in EndTable.
	BatchColumn   string        `yaml:"batch_column"`
	CountColumn   string        `yaml:"count_column"`
	Columns       []string      `yaml:"columns"` // if empty, all columns are read
	Profile       string        `yaml:"profile"`
	Sender        string        `yaml:"sender"`
	Poll          time.Duration `yaml:"poll"`
	RowsPerSecond int           `yaml:"rows_per_second"`
}

// DefaultSettings returns the defaults, which name no database and no table.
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
		return errors.New("its url must start with oracle://, postgres:// or sqlite:") //nolint:staticcheck // the colon is part of the scheme
	}
	return err
}

// engine is the part of [stream.Engine] that this package uses.
type engine interface {
	source.Engine
	Receipt(batch string) (stream.Receipt, error)
	ExtractBatch(context.Context, stream.ExtractOptions) (stream.Arrival, func(), error)
}

// A Watcher polls one end table, in which senders announce their complete batches.
type Watcher struct {
	name     string
	settings Settings
	mailbox  sinks.Mailbox
	engine   func() engine
	runner   source.Runner

	mu       sync.Mutex
	claimed  map[string]bool   // the batches that the runner has, by the sender's id
	problems map[string]string // by the sender's id; "" is the poll itself
}

// New needs valid settings. current returns the engine with the current settings.
func New(name string, s Settings, current func() *stream.Engine) *Watcher {
	address, _ := sinks.ParseAddress(s.URL)
	final := []string{stream.StatusDone, stream.StatusRefused, stream.StatusUndone}
	return &Watcher{
		name: name, settings: s, claimed: map[string]bool{}, problems: map[string]string{},
		mailbox: sinks.Mailbox{Address: address, Ends: s.EndTable, Replies: s.ReplyTable, BatchColumn: s.BatchColumn, Final: final},
		engine:  func() engine { return current() },
		runner:  source.Runner{Engine: func() source.Engine { return current() }},
	}
}

// Pending returns the batches that wait for a retry, with the reasons.
func (w *Watcher) Pending() (pending []stream.Pending) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, batch := range slices.Sorted(maps.Keys(w.problems)) {
		pending = append(pending, stream.Pending{Via: "staging", Name: w.name + "/" + cmp.Or(batch, w.settings.EndTable), Waiting: "to be tried again: " + w.problems[batch]})
	}
	return pending
}

// setProblem records why a batch waits, and logs the reason if it is new. A nil error clears it.
func (w *Watcher) setProblem(ctx context.Context, batch string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		delete(w.problems, batch)
	} else if message := fault.Message(err); ctx.Err() == nil && message != w.problems[batch] {
		w.problems[batch] = message
		slog.Warn("a staging table waits", "staging", w.name, "batch", batch, "error", message)
	}
}

// Run reads new batches until intake ends, and continues their audits and replies until work ends.
func (w *Watcher) Run(intake, work context.Context) error {
	defer w.runner.Wait()
	for w.poll(intake, work); stream.Sleep(intake, w.settings.Poll) == nil; {
		w.poll(intake, work)
	}
	return nil
}

// The optional columns of the end table.
const (
	profileColumn = "profile"
	senderColumn  = "sender"
	dateColumn    = "batch_date"
)

func (w *Watcher) poll(intake, work context.Context) {
	// Copy the claims before the query. A batch that is released during the query may still be listed as open.
	w.mu.Lock()
	claimed := maps.Clone(w.claimed)
	w.mu.Unlock()
	all, err := w.mailbox.Announcements(intake, w.settings.CountColumn, profileColumn, senderColumn, dateColumn)
	if err == nil && len(all) > 0 {
		if _, has := all[0].Cells[w.settings.CountColumn]; !has {
			err = fmt.Errorf("%s has no column %q: fix count_column", w.settings.EndTable, w.settings.CountColumn)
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
		w.mu.Lock()
		w.claimed[a.Batch] = true
		w.mu.Unlock()
		b := &batch{Watcher: w, id: a.Batch, ends: byBatch[a.Batch]}
		b.start(work)
	}
}
