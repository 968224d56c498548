package deliver

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"sluice/rules"
	"sluice/sinks"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
	"sluice/stream/internal/shape"
)

// startSearches runs the queued searches that are not running. retry is as in [pass].
func (p *Dispatcher) startSearches(retry func(key string) bool) error {
	mayStart := p.tasks.isDue
	if retry != nil {
		mayStart = retry
	}
	searches, err := p.repo.Searches()
	tx := p.repo.Begin() // so that Close cannot come in between
	defer tx.End()
	for _, s := range searches {
		if p.tasks.ctx.Err() != nil || !mayStart(s.Key()) || !p.tasks.setSearching(s.Key(), true) {
			continue
		}
		p.tasks.setSearching(filesKey(s), true)
		p.tasks.running.Go(func() {
			defer p.tasks.setSearching(s.Key(), false)
			defer p.tasks.setSearching(filesKey(s), false)
			if err := p.search(p.tasks.ctx, s, retry != nil); err == nil {
				p.tasks.forgetFailure(s.Key())
			} else if p.tasks.ctx.Err() == nil {
				p.tasks.failed(s.Key(), err)
				slog.Info("an opt-out has not reached every batch yet", "error", fault.Message(err))
			}
		})
	}
	return err
}

// search reads the stored files, and searches the tables of the batches whose files are gone or unreadable.
// Without retry, it leaves out the tables whose last search failed.
func (p *Dispatcher) search(ctx context.Context, s *repo.Search, retry bool) error {
	if err := p.repo.LoadNumbers(s); err != nil {
		return err
	}
	candidates := s.Left
	readErr := p.repo.SearchFiles(ctx, s, candidates)
	if err := errors.Join(readErr, p.amendAll(candidates)); err != nil {
		return err
	}
	var failures []error
	tables := map[string]*tableSearch{}
	for _, c := range s.Left {
		r, err := p.repo.FindVersion(c.ID, c.Version)
		if c.FileError != "" {
			failures = append(failures, errors.New(c.FileError))
		}
		if r == nil || err != nil || !needsTables(s, c, r) {
			failures = append(failures, err)
			continue
		}
		p.interruptLoads(r)
		for _, d := range searchable(r) {
			if problem, tried := c.Tables[d.Key()]; !tried || problem != "" && retry {
				key := tableKey(s, d)
				tables[key] = cmp.Or(tables[key], &tableSearch{records: map[string]*batch.Record{}})
				tables[key].records[d.Load], tables[key].delivery = r, d
			}
		}
	}
	var all sync.WaitGroup
	var mu sync.Mutex
	for key, table := range tables {
		p.tasks.setSearching(key, true)
		all.Go(func() {
			defer p.tasks.setSearching(key, false)
			own := *s // CommitFound changes Left
			err := p.searchTable(ctx, &own, key, table)
			mu.Lock()
			defer mu.Unlock()
			failures = append(failures, err)
		})
	}
	if len(tables) > 0 {
		p.tasks.setSearching(filesKey(s), false)
	}
	all.Wait()
	tx := p.repo.Begin()
	defer tx.End()
	err := tx.CommitFound(s, nil, func(c *repo.Candidate, r *batch.Record) bool { return isSearched(s, c, r) })
	return errors.Join(append(failures, err)...)
}

// interruptLoads stops the running loads of a batch whose file cannot be read. They may still have it open, and would add rows
// that the search of the table has missed. The reconciler starts them again, and they then fail until the file has been searched.
func (p *Dispatcher) interruptLoads(r *batch.Record) {
	for _, d := range r.Deliveries {
		if t, _ := p.tasks.find(r.ID(), d.Key()); t != nil && t.kind == batch.StatusDelivering {
			t.cancel()
			<-t.job.Done()
		}
	}
}

// amendAll starts the amendments that a search has committed.
func (p *Dispatcher) amendAll(candidates []*repo.Candidate) error {
	open, err := p.repo.Store.OpenBatches()
	for _, b := range open {
		if slices.ContainsFunc(candidates, func(c *repo.Candidate) bool { return c.Version == b.Version }) {
			err = errors.Join(err, p.withRecord(b.ID, p.DispatchPending))
		}
	}
	return err
}

func needsTables(s *repo.Search, c *repo.Candidate, r *batch.Record) bool {
	return s.Kind != batch.WithdrawnQuietly && (!r.HasFile() || c.FileError != "" || s.Kind == batch.Erased)
}

// isSearched reports whether nothing more can be done for a batch. An unreadable file may come back, so it stays in the search.
func isSearched(s *repo.Search, c *repo.Candidate, r *batch.Record) bool {
	unsearched := slices.ContainsFunc(searchable(r), func(d *batch.DeliveryState) bool { return !tableSearched(c, d) })
	return (!r.HasFile() || s.Kind == batch.Erased) && (!unsearched || !needsTables(s, c, r))
}

func tableSearched(c *repo.Candidate, d *batch.DeliveryState) bool {
	problem, tried := c.Tables[d.Key()]
	return tried && problem == ""
}

// canSearch reports whether a delivery's rows can be found by audit_phone. That takes a table, with the numbers unmasked.
func canSearch(r *batch.Record, d *batch.DeliveryState) bool {
	address, err := sinks.ParseAddress(d.URL)
	return err == nil && address.IsDatabase() && shape.KeepsAuditPhone(d.Target.Shape, r.Profile.Phone.Column)
}

func searchable(r *batch.Record) []*batch.DeliveryState {
	return slices.DeleteFunc(slices.Clone(r.Deliveries), func(d *batch.DeliveryState) bool { return !d.Live() || !canSearch(r, d) })
}

// A tableSearch is the loads of one table that a search must look at. One query serves them all.
type tableSearch struct {
	delivery *batch.DeliveryState     // any of them, for its route
	records  map[string]*batch.Record // by load
}

// filesKey and tableKey name the steps of a search.
func filesKey(s *repo.Search) string { return s.Key() + " files" }

func tableKey(s *repo.Search, d *batch.DeliveryState) string {
	return s.Key() + " " + d.Database + " " + d.Target.Table
}

func (p *Dispatcher) searchTable(ctx context.Context, s *repo.Search, key string, t *tableSearch) error {
	found, failure := p.findInTable(ctx, s, key, t)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	problem := ""
	if failure != nil {
		problem = fault.Message(failure)
	}
	candidates := s.Left
	tx := p.repo.Begin()
	err := tx.CommitFound(s, found, func(c *repo.Candidate, r *batch.Record) bool {
		for _, d := range searchable(r) {
			if t.records[d.Load] != nil && tableKey(s, d) == key {
				if c.Tables == nil {
					c.Tables = map[string]string{}
				}
				c.Tables[d.Key()] = problem
			}
		}
		return isSearched(s, c, r)
	})
	tx.End()
	return errors.Join(failure, err, p.amendAll(candidates))
}

// findInTable returns the rows that have a search's numbers, by version.
func (p *Dispatcher) findInTable(ctx context.Context, s *repo.Search, key string, t *tableSearch) (map[uint64][]repo.FoundRow, error) {
	numberOf, spelt := map[string]uint64{}, map[[2]string]bool{}
	for _, r := range t.records {
		if format := [2]string{r.Profile.Phone.Country, r.Profile.Phone.Format}; !spelt[format] {
			spell, err := r.Profile.Phone.Speller()
			if err != nil {
				return nil, err
			}
			repo.AddSpellings(numberOf, spell, s.Numbers)
			spelt[format] = true
		}
	}
	route, err := p.RouteOf(t.delivery)
	if err != nil || len(numberOf) == 0 {
		return nil, err
	}
	found, unapplied := map[uint64][]repo.FoundRow{}, p.unappliedRows(t)
	isRestoring := func(row sinks.LoadedRow) bool { // the table may show a row as withdrawn that is about to be ok again
		_, due := slices.BinarySearch(unapplied[row.Load], row.Row)
		return due
	}
	query := sinks.Search{Loads: slices.Sorted(maps.Keys(t.records)), Phones: slices.Sorted(maps.Keys(numberOf))}
	visit := func(row sinks.LoadedRow) {
		tags := slices.DeleteFunc(strings.Split(row.Tags, ","), func(tag string) bool { return tag == rules.TagDND })
		if r := t.records[row.Load]; row.OK || s.Kind != batch.Withdrawn || isRestoring(row) {
			found[r.Stored.Version] = append(found[r.Stored.Version], repo.FoundRow{Row: row.Row, Number: numberOf[row.Phone], Tags: strings.Join(tags, ",")})
		}
	}
	job, err := p.startTableJob(route, key, func(sink *sinks.Sink) *sinks.Job { return sink.Search(ctx, p.NewLoad(route, ""), query, visit) })
	if err != nil {
		return nil, err
	}
	defer p.tasks.remove(job)
	err = job.job.Wait()
	for version, rows := range found { // after a lost connection, a row may have come twice
		slices.SortFunc(rows, func(a, b repo.FoundRow) int { return cmp.Compare(a.Row, b.Row) })
		found[version] = slices.Compact(rows)
	}
	return found, err
}

// unappliedRows returns the rows with amendments that the table has not confirmed, by load and in ascending order.
func (p *Dispatcher) unappliedRows(t *tableSearch) map[string][]int64 {
	rows := map[string][]int64{}
	for load, r := range t.records {
		for _, d := range r.Deliveries {
			if d.Load == load && d.Amending() {
				overlay, _ := p.repo.Overlay(r) // amending any row that is found reports the error
				rows[load] = append(rows[load], overlay.Due(d.Amended)...)
			}
		}
		slices.Sort(rows[load])
	}
	return rows
}

// startTableJob starts a job that belongs to no delivery, at the pace of its sink. The caller must remove the task when it has ended.
func (p *Dispatcher) startTableJob(route settings.Route, key string, start func(*sinks.Sink) *sinks.Job) (*task, error) {
	tx := p.repo.Begin()
	defer tx.End()
	sink, err := p.sinkOf(route)
	if err != nil {
		return nil, err
	}
	t := &task{key: key, sink: route.Sink, kind: batch.StatusSearching, job: start(sink)}
	p.tasks.add(t)
	return t, nil
}
