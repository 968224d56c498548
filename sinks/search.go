package sinks

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/sinks/internal/target"
)

// A LoadedRow is a row as a table has it now.
type LoadedRow struct {
	Load        string
	Row         int64
	Phone, Tags string
	OK          bool
}

// A Search chooses rows of some loads.
type Search struct {
	Loads []string
	// Phones are values of audit_phone. If it is nil, all rows of the loads match.
	Phones []string
	// NotOK keeps only the rows that are not ok.
	NotOK bool
}

// ErrNotSearchable means that the target is no database, or that its table has no audit_phone.
var ErrNotSearchable = errors.New("it cannot be searched by phone number")

// maxFound is the most rows that one statement of a search may return.
const maxFound = 50_000

// Search starts a job that visits the rows of l.Table that match. l.ID is not used. The job changes and
// creates nothing, and never queues behind a load. After a reconnect, a row may be visited twice.
func (s *Sink) Search(ctx context.Context, l Load, q Search, visit func(LoadedRow)) *Job {
	return s.start(l, laneOfSearches, func(j *Job) error {
		if !l.Address.IsDatabase() {
			return fmt.Errorf("%w, as it is not a database", ErrNotSearchable)
		}
		j.session = target.Session{LookOnly: true}
		search := &searcher{loads: setOf(q.Loads), phones: setOf(q.Phones), notOK: q.NotOK, visit: visit}
		if len(q.Loads) == 0 || q.Phones != nil && len(q.Phones) == 0 {
			return nil
		}
		return j.inLane(ctx, func(c *connection) error {
			search.connection = c
			return search.run(ctx)
		})
	})
}

// setOf returns nil for nil.
func setOf(values []string) map[string]bool {
	if values == nil {
		return nil
	}
	set := make(map[string]bool, len(values))
	for _, value := range values {
		set[value] = true
	}
	return set
}

// A searcher outlives its connections, so that a new one continues with the loads that are left.
type searcher struct {
	*connection
	loads, phones map[string]bool
	notOK         bool
	visit         func(LoadedRow)
}

func (s *searcher) run(ctx context.Context) error {
	if _, err := s.job.acquire(ctx, 0); err != nil {
		return err
	}
	if err := s.describe(ctx); err != nil {
		return err
	}
	if err := s.checkView(ctx, s.query); err != nil || !s.table.Exists() {
		return err
	}
	if findColumn(s.table.Columns, nil, target.PhoneColumn) < 0 {
		return target.Errorf(target.Fatal, "%w, as %s has no column %s", ErrNotSearchable, s.table.SQL(), target.PhoneColumn)
	}
	// A staging table comes first, because its rows may move to the table at any moment.
	if err := s.searchStaging(ctx); err != nil {
		return err
	}
	return s.searchTable(ctx, s.table.Name, s.loads)
}

func (s *searcher) searchStaging(ctx context.Context) error {
	if !s.table.Partitioned || !s.ledger.Exists() {
		return nil
	}
	rows, err := s.query(ctx, s.statement("SELECT audit_load FROM %s WHERE table_name = ? AND phase IN (?, ?)", s.ledger.SQL()), s.table.Table, phaseLoading, phasePublishing)
	if err != nil {
		return err
	}
	for _, load := range slices.Concat(rows...) {
		if !s.loads[load] {
			continue
		}
		staging, err := s.describeStaging(ctx, load)
		if err != nil {
			return err
		} else if !staging.Exists() || staging.Attached {
			continue
		}
		err = s.searchTable(ctx, staging.Name, map[string]bool{load: true})
		if err != nil && classify(s.dialect(), err) == target.Fatal {
			if now, failure := s.describeStaging(ctx, load); failure == nil && !now.Exists() {
				continue // it has been published or removed meanwhile
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// searchTable deletes each load from loads once it has read all of that load's rows.
func (s *searcher) searchTable(ctx context.Context, table target.Name, loads map[string]bool) error {
	if s.phones != nil && len(s.phones) <= maxListed {
		if complete, err := s.lookUp(ctx, table); complete || err != nil {
			return err
		}
	}
	for _, load := range slices.Sorted(maps.Keys(loads)) {
		rows, err := s.measure(ctx, table, load)
		if err != nil {
			return err
		}
		err = s.eachRange(ctx, rows, maxFound, func(from, to int64) (int64, error) {
			found, err := s.query(ctx, s.selectRows(table, s.statement("%[1]s = ? AND %[2]s >= ? AND %[2]s < ?", s.column(loadAt), s.column(rowAt))), load, from, to)
			if err != nil {
				return 0, err
			}
			return int64(len(found)), s.visitMatches(found)
		})
		if err != nil {
			return err
		}
		delete(loads, load)
	}
	return nil
}

// lookUp finds the phones with one statement, which names no load, so that only an index on audit_phone
// can serve it. If they fill too many rows to hold in memory, it visits none and returns false.
func (s *searcher) lookUp(ctx context.Context, table target.Name) (complete bool, _ error) {
	var phones []any
	for _, phone := range slices.Sorted(maps.Keys(s.phones)) {
		phones = append(phones, phone)
	}
	condition := s.statement("%s IN (?"+strings.Repeat(", ?", len(phones)-1)+")", s.quoted(target.PhoneColumn))
	found, err := s.query(ctx, s.selectRows(table, condition)+fmt.Sprintf(s.dialect().Traits().Limit, maxFound+1), phones...)
	if err != nil || len(found) > maxFound {
		return false, err
	}
	if err := s.visitMatches(found); err != nil {
		return false, err
	}
	for unpaid := len(found); unpaid > 0; {
		paid, err := s.job.acquire(ctx, unpaid)
		if err != nil {
			return false, err
		}
		unpaid -= paid
	}
	return true, nil
}

// selectRows returns a query for the fields of a [LoadedRow].
func (s *searcher) selectRows(table target.Name, condition string) string {
	ok, yes, _ := s.okColumn(s.table.Columns)
	isOK, tags := fmt.Sprintf("CASE WHEN %s = %s THEN 1 ELSE 0 END", ok, yes), "NULL"
	if findColumn(s.table.Columns, nil, target.TagsColumn) >= 0 {
		tags = s.quoted(target.TagsColumn)
	}
	if s.notOK {
		condition += " AND " + isOK + " = 0"
	}
	return fmt.Sprintf("SELECT %s, %s, %s, %s, %s FROM %s WHERE %s", s.column(loadAt), s.column(rowAt), s.quoted(target.PhoneColumn), tags, isOK, table.SQL(), condition)
}

func (s *searcher) visitMatches(found [][]string) error {
	for _, cells := range found {
		// A CHAR column pads its values.
		row := LoadedRow{Load: strings.TrimSpace(cells[0]), Phone: strings.TrimSpace(cells[2]), Tags: strings.TrimSpace(cells[3]), OK: cells[4] == "1"}
		if !s.loads[row.Load] || s.phones != nil && !s.phones[row.Phone] {
			continue
		}
		if err := parseNumbers(cells[1:], &row.Row); err != nil {
			return err
		}
		s.visit(row)
	}
	return nil
}
