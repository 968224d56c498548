package deliver

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/sinks"
	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/output"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
	"sluice/stream/internal/shape"
)

// RestoreHold is the key of the note that a restore leaves. While it exists, the state releases nobody,
// because the targets may have people whom the backup knows nothing about.
const RestoreHold = "restore hold"

// restoreCheck is the key under which failed checks are retried.
const restoreCheck = "restore check"

// A restoreHold is the value of that note.
type restoreHold struct {
	// Missing says what the state lacks, once a check has found something. Only sluice recover then lifts the hold.
	Missing string `json:"missing,omitempty"`
}

// AwaitsRecovery reports whether the hold exists. If that cannot be read, it is assumed to.
func (p *Dispatcher) AwaitsRecovery() bool {
	found, err := p.repo.Note(RestoreHold, &restoreHold{})
	return found || err != nil
}

// RequireRecovered returns nil if the state may release people. After a restore, it first compares the state with its targets,
// and with those of more, and lifts the hold if they agree. The error says why the hold stays.
func (p *Dispatcher) RequireRecovered(ctx context.Context, more []settings.Route) error {
	var hold restoreHold
	if found, err := p.repo.Note(RestoreHold, &hold); err != nil || !found {
		return err
	}
	if hold.Missing == "" {
		loss, err := p.FindLoss(ctx, more, false)
		if err == nil && len(loss.Failures) > 0 {
			err = fmt.Errorf("the state was restored from a backup, and cannot be checked against its targets (%w): try again when they answer, or run sluice recover --accept-loss", loss.Failures[0])
		}
		if err != nil {
			return err
		}
		if len(loss.Loads)+len(loss.OptOuts)+len(loss.Removals) == 0 {
			return p.repo.SaveNotes(map[string]any{RestoreHold: nil})
		}
		hold.Missing = repo.Plural(len(loss.OptOuts), "opt-out")
		if len(loss.Loads) > 0 {
			hold.Missing = repo.Plural(len(loss.Loads), "load")
		} else if len(loss.OptOuts) == 0 {
			hold.Missing = repo.Plural(len(loss.Removals), "removal")
		}
		if err := p.recordMissing(hold); err != nil {
			return err
		}
	}
	return fmt.Errorf("the state was restored from a backup that lacks %s in its targets: run sluice recover", hold.Missing)
}

func (p *Dispatcher) recordMissing(hold restoreHold) error {
	tx := p.repo.Begin()
	defer tx.End()
	if !p.AwaitsRecovery() { // sluice recover has lifted it meanwhile
		return nil
	}
	_ = tx.SetNote(RestoreHold, hold) // plain values cannot fail
	return tx.Commit()
}

// A Loss is what the targets have and the state lacks.
type Loss struct {
	Loads []*LostLoad
	// OptOuts has the numbers whose rows were withdrawn, and that are not on the DND list. They ascend.
	OptOuts []uint64
	// Removals has the known loads that have been taken out of a target since.
	Removals []LostRemoval
	// Erasures names the known loads from which rows have been deleted since.
	Erasures []string
	// Failures has the errors of the targets that could not be asked.
	Failures []error
}

// A LostLoad is a load that only the targets' ledgers know.
type LostLoad struct {
	ID, Batch string
	Day       arrow.Date32
	Withdrawn bool // in every target
	Profile   settings.Profile
	// Deliveries has one for each target that still has the load, and Unread names those whose people could not be read back.
	Deliveries []*batch.DeliveryState
	Unread     []string
	Numbers    []uint64 // of its released rows, in any order and with repeats
}

// A LostRemoval is a delivery that the state takes to be in force, and that its target's ledger says was taken back.
type LostRemoval struct {
	Batch, Delivery string // the batch's id, and the delivery's key
}

// A knownTable is a target, with the profile that says how its numbers are spelt.
type knownTable struct {
	route   settings.Route
	profile settings.Profile
}

// FindLoss compares the state with the ledgers and the withdrawn rows of all its targets, and those of more.
// With readLoads it also reads the rows of the loads that the state lacks, and finishes their removals. Without, it stops reading rows once it has found such a load.
func (p *Dispatcher) FindLoss(ctx context.Context, more []settings.Route, readLoads bool) (*Loss, error) {
	records, err := p.repo.All()
	if err != nil {
		return nil, err
	}
	f := &lossFinder{dispatcher: p, readLoads: readLoads, byLoad: map[string]*batch.Record{}, ids: map[string]bool{}, lost: map[string]*LostLoad{}}
	for _, r := range records {
		f.ids[r.ID()] = true
		for _, d := range r.Deliveries {
			f.byLoad[d.Load] = r
		}
	}
	for _, t := range f.tables(records, more) {
		if err := f.compare(ctx, t); err != nil {
			f.Failures = append(f.Failures, fmt.Errorf("%v: %w", t.route, err))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(f.lost)) {
		f.Loads = append(f.Loads, f.lost[id])
	}
	slices.Sort(f.OptOuts)
	numbers := slices.Compact(f.OptOuts)
	until, err := p.repo.Store.DNDUntil(numbers)
	f.OptOuts = nil
	for i, number := range numbers {
		if err == nil && until[i] < p.config.Today() {
			f.OptOuts = append(f.OptOuts, number)
		}
	}
	return &f.Loss, cmp.Or(err, ctx.Err())
}

type lossFinder struct {
	Loss
	dispatcher *Dispatcher
	readLoads  bool
	byLoad     map[string]*batch.Record
	ids        map[string]bool
	lost       map[string]*LostLoad
}

// tables returns each target once: those of the configuration, of more, and of every recorded delivery.
func (f *lossFinder) tables(records []*batch.Record, more []settings.Route) (all []knownTable) {
	config := f.dispatcher.config
	add := func(route settings.Route, profile settings.Profile) {
		known := slices.ContainsFunc(all, func(t knownTable) bool { return t.route.SameTable(route.Address.Database(), route.Table) })
		if route.Table != "" && !known {
			profile.Phone.Country = cmp.Or(profile.Phone.Country, config.Country())
			all = append(all, knownTable{route, profile})
		}
	}
	routes, profiles, _ := settings.AllRoutes(config.Settings, "", "", "") // it fails only if there are no sinks
	for i, route := range routes {
		add(route, config.Profiles[profiles[i]])
	}
	seen := map[string]bool{}
	for _, r := range slices.Backward(records) {
		for _, d := range r.Deliveries {
			if key := d.Database + " " + d.Target.Table; !seen[key] {
				seen[key] = true
				if route, err := f.dispatcher.RouteOf(d); err == nil {
					add(route, *r.Profile)
				} else if !slices.ContainsFunc(more, func(given settings.Route) bool { return given.SameTable(d.Database, d.Target.Table) }) {
					f.Failures = append(f.Failures, err)
				}
			}
		}
	}
	for _, route := range more {
		add(route, settings.Profile{})
	}
	return all
}

func (f *lossFinder) compare(ctx context.Context, t knownTable) error {
	p, route := f.dispatcher, t.route
	ledger, err := sinks.Loads(ctx, route.SinkSettings, p.NewLoad(route, ""))
	if err != nil {
		return err
	}
	var known, unknown, takenBack []string
	for id, entry := range ledger {
		if entry.Withdrawn && f.byLoad[id] == nil {
			takenBack = append(takenBack, id)
		}
		switch r := f.byLoad[id]; {
		case r != nil && !entry.Withdrawn:
			known = append(known, id)
			if d := r.FindDelivery(id + " " + route.Sink + " " + route.Table); d != nil && entry.Loaded < d.Loaded {
				f.Erasures = append(f.Erasures, fmt.Sprintf("%s of batch %s in %v", repo.Plural(d.Loaded-entry.Loaded, "row"), r.ID(), route))
			}
		case r != nil:
			if d := r.FindDelivery(id + " " + route.Sink + " " + route.Table); d != nil && !d.TakenBack() {
				f.Removals = append(f.Removals, LostRemoval{r.ID(), d.Key()})
			}
		case entry.Withdrawn && f.ids[entry.Batch]: // the state forgets the loads of replaced versions
		default:
			f.addLost(t, id, entry)
			if !entry.Withdrawn {
				unknown = append(unknown, id)
			}
		}
	}
	if !route.Address.IsDatabase() || !shape.KeepsAuditPhone(route.Shape, t.profile.Phone.Column) {
		for _, id := range unknown {
			f.lost[id].Unread = append(f.lost[id].Unread, route.String())
		}
		return nil
	}
	if !f.readLoads && len(f.lost) > 0 {
		return nil
	}
	if err := f.readWithdrawn(ctx, t, known); err != nil {
		return err
	}
	if f.readLoads {
		if err := f.finishRemovals(ctx, t, takenBack, ledger); err != nil {
			return err
		}
	}
	return f.read(ctx, t, sinks.Search{Loads: unknown}, func(row sinks.LoadedRow, number uint64) {
		if row.OK || route.Rows == output.RowsOK { // a withdrawn person may have been called first
			f.lost[row.Load].Numbers = append(f.lost[row.Load].Numbers, number)
		}
		if !row.OK && hasDNDTag(row) {
			f.OptOuts = append(f.OptOuts, number)
		}
	})
}

func hasDNDTag(row sinks.LoadedRow) bool {
	return slices.Contains(strings.Split(row.Tags, ","), rules.TagDND)
}

func (f *lossFinder) addLost(t knownTable, id string, entry sinks.LedgerEntry) {
	load := cmp.Or(f.lost[id], &LostLoad{ID: id, Batch: entry.Batch, Withdrawn: true, Profile: t.profile})
	f.lost[id] = load
	// The ledger does not have the batch's date. Its last change is no earlier than the release.
	config := f.dispatcher.config
	load.Day = max(load.Day, min(config.DayOf(entry.Changed), config.Today()))
	if !entry.Withdrawn {
		d := batch.NewDeliveries([]settings.Route{t.route}, func(int) int { return entry.Loaded })[0]
		d.Load, d.Status, d.Begun, d.Loaded = id, batch.StatusDone, true, entry.Loaded
		load.Withdrawn, load.Deliveries = false, append(load.Deliveries, d)
	}
}

// readWithdrawn finds the rows of known loads that the audit released, and that were withdrawn after the backup.
func (f *lossFinder) readWithdrawn(ctx context.Context, t knownTable, loads []string) error {
	type numberedRow struct {
		row    int64
		number uint64
	}
	withdrawn := map[string][]numberedRow{}
	err := f.read(ctx, t, sinks.Search{Loads: loads, NotOK: true}, func(row sinks.LoadedRow, number uint64) {
		if t.route.Rows == output.RowsOK || hasDNDTag(row) {
			withdrawn[row.Load] = append(withdrawn[row.Load], numberedRow{row.Row, number})
		}
	})
	for load, rows := range withdrawn {
		r := f.byLoad[load]
		overlay, overlayErr := f.dispatcher.repo.Overlay(r)
		var numbers []uint64
		for _, row := range rows {
			if overlay.KindOf(row.row) == "" {
				numbers = append(numbers, row.number)
			}
		}
		slices.Sort(numbers)
		numbers = slices.Compact(numbers)
		if t.route.Rows == output.RowsOK { // then every row in the table was released
			f.OptOuts, err = append(f.OptOuts, numbers...), cmp.Or(err, overlayErr)
			continue
		}
		err = cmp.Or(err, overlayErr, f.addReleased(r, numbers))
	}
	return err
}

// addReleased adds to the opt-outs those numbers that a batch's audit did not block as dnd.
func (f *lossFinder) addReleased(r *batch.Record, numbers []uint64) error {
	store := f.dispatcher.repo.Store
	if !r.MayLackContacts(store.LastPurged()) {
		isOwn := func(c state.Contact) bool { return c.Version == r.Stored.Version }
		return store.EachContact(numbers, isOwn, func(position int, _ state.Contact) { f.OptOuts = append(f.OptOuts, numbers[position]) })
	}
	auditDay := min(r.Day(), f.dispatcher.config.DayOf(r.Receipt.Committed))
	for _, number := range numbers {
		history, err := store.DNDHistory(number)
		if err != nil {
			return err
		}
		history = slices.DeleteFunc(history, func(entry state.DNDEntry) bool { return entry.Seq > r.Stored.Version })
		if len(history) == 0 || history[len(history)-1].Until < auditDay {
			f.OptOuts = append(f.OptOuts, number)
		}
	}
	return nil
}

// finishRemovals deletes what is left of loads that have left the view, and that the state does not know. No erasure would find those rows.
func (f *lossFinder) finishRemovals(ctx context.Context, t knownTable, loads []string, ledger map[string]sinks.LedgerEntry) error {
	hasRows := map[string]bool{}
	err := f.read(ctx, t, sinks.Search{Loads: loads}, func(row sinks.LoadedRow, _ uint64) { hasRows[row.Load] = true })
	for id := range hasRows {
		if err != nil {
			break
		}
		err = f.runJob(ctx, t, func(ctx context.Context, sink *sinks.Sink) *sinks.Job {
			load := f.dispatcher.NewLoad(t.route, ledger[id].Batch)
			load.ID = id
			return sink.Remove(ctx, load)
		})
	}
	return err
}

// read visits the rows that have a usable number.
func (f *lossFinder) read(ctx context.Context, t knownTable, q sinks.Search, visit func(sinks.LoadedRow, uint64)) error {
	if len(q.Loads) == 0 {
		return nil
	}
	reader, err := rules.NewListReader(t.profile.Phone.Country)
	if err != nil {
		return err
	}
	return f.runJob(ctx, t, func(ctx context.Context, sink *sinks.Sink) *sinks.Job {
		return sink.Search(ctx, f.dispatcher.NewLoad(t.route, ""), q, func(row sinks.LoadedRow) {
			for _, number := range reader.Numbers([]byte(row.Phone)) {
				visit(row, number)
			}
		})
	})
}

// runJob waits for a job on a table. It gives up if the sink is paused, or stalls.
func (f *lossFinder) runJob(ctx context.Context, t knownTable, start func(context.Context, *sinks.Sink) *sinks.Job) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	task, err := f.dispatcher.startTableJob(t.route, "recover "+rand.Text(), func(sink *sinks.Sink) *sinks.Job { return start(ctx, sink) })
	if err != nil {
		return err
	}
	defer f.dispatcher.tasks.remove(task)
	for {
		select {
		case <-task.job.Done():
			return task.job.Wait()
		case <-time.After(50 * time.Millisecond):
		}
		var shown pendingChange
		f.dispatcher.showTask(&shown, task)
		if !shown.running || shown.stalled > patience {
			cancel()
			<-task.job.Done()
			return errors.New(shown.Reason)
		}
	}
}
