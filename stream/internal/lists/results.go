package lists

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
)

// ResultsOptions need an OutcomeColumn. Without a Date or a DateColumn, the calls count as made today.
type ResultsOptions struct {
	// Without a Batch, each entry goes to the batch that last released its number on or before the day of its call.
	Batch, OutcomeColumn string
	Date, DateColumn     string
	DryRun, NoWithdraw   bool
	// Profile limits the batches that entries go to.
	Profile string
}

// BatchResults count the contacts that results have changed in one batch.
type BatchResults struct {
	Batch     string `json:"batch"`
	Contacted int    `json:"contacted"`
	Freed     int    `json:"freed"`
	Invalid   int    `json:"invalid"`
}

// A resultsImport is one call of [Service.ImportResults].
type resultsImport struct {
	*Service
	ResultsOptions
	tally *Tally
	named *batch.Record // nil without a Batch

	// Without a Batch, note is the key that remembers this file, and newest the last commit whose batches its entries may go to.
	note   string
	newest uint64
}

// ImportResults applies the outcomes of calls. Each batch's results are one commit, and the first has all the opt-outs.
func (s *Service) ImportResults(ctx context.Context, list List, o ResultsOptions) (*Tally, error) {
	im := &resultsImport{Service: s, ResultsOptions: o, tally: newTally()}
	if err := im.findNamed(); err != nil {
		return nil, err
	}
	results, content, err := im.read(ctx, list)
	if err != nil {
		return nil, err
	}
	tally, change := im.tally, im.optOuts(results)
	if im.named != nil && im.named.Receipt.History { // its contacts have the days of the calls already
		tally.Known += len(results) - len(change.deduplicate())
		return tally, s.commitDND(ctx, change, tally)
	}
	unusable := tally.Unusable
	parts, err := im.assign(results, content)
	if err == nil && len(parts) == 0 && len(change.optOuts) == 0 && tally.Unusable-unusable == len(results) && len(results) > 0 {
		err = fault.Code("results_match_nothing").Refusef("no batch had released any of its numbers by the days of the calls: check the dates and --profile")
	}
	if err == nil {
		err = im.apply(ctx, change, parts)
	}
	tally.Known += len(results) - (tally.Unusable - unusable) - tally.Contacted - tally.Freed - tally.Invalid
	slices.SortStableFunc(tally.Problems, func(a, b Problem) int { return cmp.Compare(a.Row, b.Row) })
	tally.Undecided = tally.Undecided || len(tally.Problems) > 0
	return tally, err
}

func (im *resultsImport) findNamed() (err error) {
	switch {
	case im.OutcomeColumn == "":
		return fault.Usagef("say where the results are, with --outcome-column")
	case im.Date != "" && im.DateColumn != "":
		return fault.Usagef("say when the calls were made with either --date or --date-column, and not both")
	case im.Batch == "":
		return nil
	}
	im.named, err = im.Repo.Get(im.Batch)
	switch {
	case err != nil:
		return err
	case im.named.Held != nil:
		return fault.Usagef("batch %s is held, so it has released nobody: name the batch that the call centre got", im.Batch)
	case im.Profile != "" && im.Profile != im.named.Receipt.Profile:
		return fault.Usagef("batch %s is not of profile %s: leave --batch or --profile out", im.Batch, im.Profile)
	}
	return nil
}

// optOuts lists every number with such a result, whether or not a batch has released it.
func (im *resultsImport) optOuts(results []result) dndChange {
	change := dndChange{action: "results import", subject: im.Batch}
	change.DNDOptions = DNDOptions{DryRun: im.DryRun, NoWithdraw: im.NoWithdraw, Reason: "the result of a call"}
	if im.Batch != "" {
		change.Reason = "the results of batch " + im.Batch
	}
	for _, entry := range results {
		if entry.kind == outcomeDND {
			change.optOuts = append(change.optOuts, optOut{number: entry.number, until: state.Forever})
		}
	}
	return change
}

// A batchPart is the results that go to one batch, one for each number, in ascending order.
type batchPart struct {
	record   *batch.Record
	results  []result
	releases map[uint64]repo.Release
	// unread says why its stored file could not be read. Its contacts move all the same, but their groups and persons are unknown.
	unread error
}

// assign divides the results among their batches. It reports those that have none.
func (im *resultsImport) assign(results []result, content string) (parts []*batchPart, _ error) {
	if im.named != nil {
		return []*batchPart{{record: im.named, results: strongest(results)}}, nil
	}
	// The same file must go to the same batches again. Otherwise it would free the numbers that a later batch has released anew.
	im.note, im.newest = fmt.Sprintf("results/%.16x", sha256.Sum256(fmt.Appendln(nil, content, im.Date, im.Profile))), im.Repo.Store.Seq()
	if _, err := im.Repo.Note(im.note, &im.newest); err != nil {
		return nil, err
	}
	slices.SortStableFunc(results, func(a, b result) int { return cmp.Compare(a.number, b.number) })
	versions, err := im.lastReleases(results)
	if err != nil {
		return nil, err
	}
	byVersion := map[uint64][]result{}
	for i, entry := range results {
		byVersion[versions[i]] = append(byVersion[versions[i]], entry)
	}
	records, err := im.Repo.Select(func(s repo.Summary) bool { return byVersion[s.Version] != nil })
	for _, r := range records {
		if !r.Receipt.History {
			parts = append(parts, &batchPart{record: r, results: strongest(byVersion[r.Stored.Version])})
		}
		delete(byVersion, r.Stored.Version)
	}
	for _, version := range slices.Sorted(maps.Keys(byVersion)) { // none, or one that has been replaced
		for _, entry := range byVersion[version] {
			im.tally.report(int(entry.row), rules.E164(entry.number), FaultNotInBatch)
		}
	}
	return parts, err
}

// lastReleases returns for each result the version that last released its number by the day of its call, or zero. results must ascend.
func (im *resultsImport) lastReleases(results []result) (versions []uint64, _ error) {
	summaries, err := im.Repo.Summaries(func(s repo.Summary) bool { return !s.History })
	if err != nil {
		return nil, err
	}
	dates := map[uint64]arrow.Date32{} // earlier results may have moved a contact away from its batch's date
	for _, s := range summaries {
		dates[s.Version] = s.Day
	}
	var numbers []uint64
	var starts []int // of each number's results
	for i, entry := range results {
		if i == 0 || entry.number != results[i-1].number {
			numbers, starts = append(numbers, entry.number), append(starts, i)
		}
	}
	starts = append(starts, len(results))
	versions, days, today := make([]uint64, len(results)), make([]arrow.Date32, len(results)), im.Config.Today()
	wanted := func(c state.Contact) bool {
		return !c.Person && c.Version <= im.newest && (im.Profile == "" || c.Profile == im.Profile)
	}
	err = im.Repo.Store.EachContact(numbers, wanted, func(position int, c state.Contact) {
		date := cmp.Or(dates[c.Version], c.Day)
		for i := starts[position]; i < starts[position+1]; i++ {
			if date <= cmp.Or(results[i].called, today) && cmp.Or(cmp.Compare(date, days[i]), cmp.Compare(c.Version, versions[i])) > 0 {
				versions[i], days[i] = c.Version, date
			}
		}
	})
	return versions, err
}

// apply records the opt-outs even if it is interrupted before the first batch's results.
func (im *resultsImport) apply(ctx context.Context, change dndChange, parts []*batchPart) error {
	if len(parts) > 0 && parts[0].findReleases(ctx, im.Repo) == nil {
		first := parts[0]
		change.subject = first.record.ID()
		change.also = func(tx *repo.Tx) error {
			unusable := im.tally.Unusable
			err := im.moveContacts(tx, first)
			if missing := im.tally.Unusable - unusable; im.named != nil && missing == len(first.results) && missing > 0 && len(change.optOuts) == 0 {
				return fault.Code("results_match_nothing").Refusef("batch %s released none of its numbers: check --batch", im.Batch)
			}
			return err
		}
		parts = parts[1:]
	}
	if err := im.commitDND(ctx, change, im.tally); err != nil {
		return err
	}
	for _, part := range parts {
		err := part.findReleases(ctx, im.Repo)
		if err == nil {
			err = im.commitPart(part)
		}
		if err != nil {
			return fmt.Errorf("the opt-outs are recorded, and importing the file again adds the other results: %w", err)
		}
		part.releases = nil
	}
	return nil
}

// findReleases fails only if a later attempt may succeed.
func (p *batchPart) findReleases(ctx context.Context, r *repo.Repo) error {
	p.releases, p.unread = r.Releases(ctx, p.record, func(number uint64) bool {
		_, found := slices.BinarySearchFunc(p.results, number, func(r result, number uint64) int { return cmp.Compare(r.number, number) })
		return found
	})
	if fault.IsUnavailable(p.unread) {
		return p.unread
	}
	return ctx.Err()
}

func (im *resultsImport) commitPart(part *batchPart) error {
	tx := im.Repo.Begin()
	defer tx.End()
	if err := im.moveContacts(tx, part); err != nil || im.DryRun || !tx.HasRecords() {
		return err
	}
	c := im.tally.Results[len(im.tally.Results)-1]
	tx.LogChange("results import", c.Batch, (&Tally{Contacted: c.Contacted, Freed: c.Freed, Invalid: c.Invalid}).describe())
	return tx.Commit()
}
