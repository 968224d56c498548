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
	"sluice/stream/internal/retry"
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
	Settings() stream.Settings
	Receipt(batch string) (stream.Receipt, error)
	ExtractBatch(context.Context, stream.ExtractOptions) (stream.Arrival, func(), error)
}

// A Watcher polls one end table, in which senders announce their complete batches.
type Watcher struct {
	name     string
	settings Settings
	mailbox  sinks.Mailbox
	engine   func() engine
	runner   *source.Runner

	mu          sync.Mutex
	claimed     map[string]*batch // the batches that the runner has, by the sender's id
	pollFailure string
	logins      *retry.Logins
	loginsOf    engine // whose settings logins belongs to
}

// New needs valid settings. current returns the engine with the current settings.
func New(name string, s Settings, current func() *stream.Engine) *Watcher {
	address, _ := sinks.ParseAddress(s.URL)
	final := []string{stream.StatusDone, stream.StatusRefused, stream.StatusUndone}
	return &Watcher{
		name: name, settings: s, claimed: map[string]*batch{},
		mailbox: sinks.Mailbox{Address: address, Ends: s.EndTable, Replies: s.ReplyTable, BatchColumn: s.BatchColumn, Final: final},
		engine:  func() engine { return current() },
		runner:  source.NewRunner(current),
	}
}

// Pending returns the batches that wait for a retry, with the reasons.
func (w *Watcher) Pending() (pending []stream.Pending) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pollFailure != "" {
		pending = append(pending, stream.Pending{Via: "staging", Name: w.name + "/" + w.settings.EndTable, Waiting: "to be tried again: " + w.pollFailure})
	}
	for _, id := range slices.Sorted(maps.Keys(w.claimed)) {
		if reason := w.claimed[id].waitReason; reason != "" {
			pending = append(pending, stream.Pending{Via: "staging", Name: w.name + "/" + id, Waiting: reason})
		}
	}
	return pending
}

// setPollFailure logs the reason if it is new. A nil error clears it.
func (w *Watcher) setPollFailure(ctx context.Context, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		w.pollFailure = ""
	} else if message := fault.Message(err); ctx.Err() == nil && message != w.pollFailure {
		w.pollFailure = message
		slog.Warn("a staging table waits", "staging", w.name, "error", message)
	}
}

// useDatabase calls work, unless the database has refused the login a short while ago and there has been no reload since.
func (w *Watcher) useDatabase(work func() error) error {
	w.mu.Lock()
	if current := w.engine(); current != w.loginsOf {
		w.logins, w.loginsOf = new(retry.Logins), current
	}
	logins := w.logins
	w.mu.Unlock()
	return logins.Do(w.name, work)
}

// Run reads new batches until intake ends, and continues their audits and replies until work ends.
func (w *Watcher) Run(intake, work context.Context) error {
	defer w.runner.Wait()
	for intake.Err() == nil {
		w.poll(intake, work)
		_ = stream.Sleep(intake, w.settings.Poll)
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
	w.setPollFailure(intake, w.claimNew(intake, work))
}

func (w *Watcher) claimNew(intake, work context.Context) error {
	// Copy the claims before the query. A batch that is released during the query may still be listed as open.
	w.mu.Lock()
	claimed := maps.Clone(w.claimed)
	w.mu.Unlock()
	all, err := w.announcements(intake)
	if err != nil {
		return err
	}
	byBatch := map[string][]sinks.Announcement{}
	for _, a := range all {
		byBatch[a.Batch] = append(byBatch[a.Batch], a)
	}
	w.dropChanged(byBatch)
	for _, a := range all {
		if claimed[a.Batch] != nil || intake.Err() != nil {
			continue
		}
		ctx, stop := context.WithCancel(work)
		b := &batch{Watcher: w, id: a.Batch, ends: byBatch[a.Batch], stop: stop}
		w.mu.Lock()
		claimed[b.id], w.claimed[b.id] = b, b
		w.mu.Unlock()
		if startErr := b.start(ctx); startErr != nil {
			err = cmp.Or(err, startErr)
			_ = b.Release()
		}
	}
	return err
}

func (w *Watcher) announcements(ctx context.Context) (all []sinks.Announcement, err error) {
	err = w.useDatabase(func() (err error) {
		all, err = w.mailbox.Announcements(ctx, w.settings.CountColumn, profileColumn, senderColumn, dateColumn)
		return err
	})
	if err == nil && len(all) > 0 {
		if _, has := all[0].Cells[w.settings.CountColumn]; !has {
			err = fmt.Errorf("%s has no column %q: fix count_column", w.settings.EndTable, w.settings.CountColumn)
		}
	}
	return all, err
}

// dropChanged drops each batch that waits for its first reply, if the sender has changed or deleted its row in the end table.
// The next poll finds a changed one again.
func (w *Watcher) dropChanged(byBatch map[string][]sinks.Announcement) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, b := range w.claimed {
		if !b.replied && !slices.EqualFunc(b.ends, byBatch[id], func(x, y sinks.Announcement) bool { return maps.Equal(x.Cells, y.Cells) }) {
			b.drop()
		}
	}
}
