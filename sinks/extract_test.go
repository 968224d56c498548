package sinks

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"sluice/sinks/internal/cells"
	"sluice/sinks/internal/target"
)

// An extract is each column's type and values as text, and the sizes of the runs.
type extract struct {
	fields []arrow.Field
	values [][]string
	runs   []int
	ranges int
}

func (s *site) origins() []Origin {
	if s.kind == onSQLite { // whose stand-in for a network only serves loads
		return []Origin{{"db", s.direct}}
	}
	return []Origin{{"db", s.address}}
}

// extract calls between after each run.
func (s *site) extract(selection Selection, between ...func()) (got extract, _ error) {
	x, err := Extract(s.Context(), s.origins(), selection)
	if err != nil {
		return got, err
	}
	defer x.Close()
	got.fields, got.values, got.ranges = x.Fields, make([][]string, len(x.Fields)), len(x.shards[0].ranges)
	err = x.Read(s.Context(), func(columns []arrow.Array) error {
		for i, column := range columns {
			got.values[i] = append(got.values[i], spelt(column)...)
		}
		for _, call := range between {
			call()
		}
		got.runs = append(got.runs, columns[0].Len())
		return nil
	})
	return got, err
}

func spelt(column arrow.Array) (values []string) {
	read, kind := cells.Read(column), cells.TypeOf(column.DataType())
	for row := range column.Len() {
		if values = append(values, strings.Clone(cells.Format(read(row), kind))); column.IsNull(row) {
			values[row] = "NULL"
		}
	}
	return values
}

func TestDeliverThenExtractReturnsEveryType(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		var columns []column
		for i, c := range typeCases() {
			columns = append(columns, column{fmt.Sprint("c", i), c.kind, "[null," + c.value + ",null]"})
		}
		s.load(s.newLoad(columns...))
		for _, selection := range []Selection{{Table: s.table.Name, Workers: 2}, {Query: s.expand("SELECT * FROM {t}"), Workers: 1}} {
			got := must(s.extract(selection))
			for i, c := range columns {
				sent, _, _ := array.FromJSON(memory.DefaultAllocator, c.kind, strings.NewReader(c.values), array.WithUseNumber())
				want, kind := spelt(sent), cells.TypeOf(c.kind)
				switch { // where the database has no such type
				case s.isOracle() && kind.Kind == target.Boolean:
					want[1] = "0"
				case s.isOracle() && kind.Kind == target.Date:
					want[1] += " 00:00:00"
				case s.kind == onSQLite && kind.Bits == 32 && kind.Kind == target.Float:
					want[1] = "0.10000000149011612"
				}
				if kind.Kind >= target.Timestamp {
					kind.Scale = 6
				}
				if !slices.Equal(got.values[i], want) || s.kind == onPostgres && cells.TypeOf(got.fields[i].Type) != kind {
					s.Errorf("%v came back as %v: got %q, want %q", c.kind, got.fields[i].Type, got.values[i], want)
				}
			}
		}
	})
}

const accounts = 160_000

func (s *site) openAccounts() {
	s.sql("CREATE TABLE {t} (id {int} PRIMARY KEY, balance {int}, padding {text})")
	if s.kind == onPostgres {
		s.sql(fmt.Sprintf("INSERT INTO {t} SELECT n, 100, repeat('x', 64) FROM generate_series(1, %d) n", accounts))
	} else {
		s.sql(fmt.Sprintf("INSERT INTO {t} WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < %d) SELECT n, 100, '' FROM s", accounts))
	}
}

func TestAnExtractDuringTransfersKeepsTheirSum(t *testing.T) {
	t.Parallel()
	inRealTime(t, []string{onSQLite, onPostgres, onSeerdb}, func(s *site) {
		s.needs("AS OF SCN")
		s.openAccounts()
		random, conn := rand.New(rand.NewPCG(1, 2)), s.connect()
		defer conn.Close()
		var mu sync.Mutex
		transfer := func() {
			mu.Lock()
			defer mu.Unlock()
			must(conn.Exec(context.Background(), s.expand(fmt.Sprintf("UPDATE {t} SET balance = balance + CASE id WHEN %d THEN 7 ELSE -7 END WHERE id IN (%[1]d, %d)",
				1+random.IntN(accounts/4), accounts-random.IntN(accounts/4)))))
		}
		ctx, stop := context.WithCancel(s.Context())
		var stream sync.WaitGroup
		stream.Go(func() {
			for ctx.Err() == nil {
				transfer()
			}
		})
		defer stream.Wait()
		defer stop()
		for _, workers := range []int{1, 2, 4} {
			got, sum, seen := must(s.extract(Selection{Table: s.table.Name, Workers: workers}, transfer)), 0, map[string]bool{}
			for i, id := range got.values[0] {
				var balance int
				must(fmt.Sscan(got.values[1][i], &balance))
				sum, seen[id] = sum+balance, true
			}
			if got.ranges < 3 || sum != 100*accounts || len(seen) != accounts || len(got.values[0]) != accounts {
				s.Errorf("%d workers and %d ranges gave %d rows, %d accounts and a sum of %d", workers, got.ranges, len(got.values[0]), len(seen), sum)
			}
		}
	})
}

func TestRangesGiveEachRowOnceInOneOrder(t *testing.T) {
	t.Parallel()
	on(t, []string{onSQLite, onPostgres, onFakeOracle, onSeerdb}, func(s *site) {
		s.needs("SAMPLE BLOCK")
		rows := accounts
		if s.isOracle() {
			rows = 2000
			s.load(s.newLoad(ids(rows)))
		} else {
			s.openAccounts()
		}
		whole := must(s.extract(Selection{Query: s.expand("SELECT id FROM {t}"), Workers: 1}))
		one, many := must(s.extract(Selection{Table: s.table.Name, Workers: 1})), must(s.extract(Selection{Table: s.table.Name, Columns: []string{"ID"}, Workers: 5}))
		if len(one.values[0]) != rows || one.ranges < 3 || !slices.Equal(one.values[0], many.values[0]) || !slices.Equal(one.runs, many.runs) ||
			!slices.Equal(slices.Sorted(slices.Values(one.values[0])), slices.Sorted(slices.Values(whole.values[0]))) {
			s.Errorf("one worker gave the runs %v, and five %v", one.runs, many.runs)
		}
	})
}

func TestALostSnapshotIsAnError(t *testing.T) {
	t.Parallel()
	on(t, []string{onPostgres, onFakeOracle, onSeerdb}, func(s *site) {
		s.needs("AS OF SCN")
		selection := Selection{Table: s.table.Name, Workers: 1}
		if s.isOracle() {
			s.load(s.newLoad(ids(2000)))
			selection.Where = "CASE WHEN audit_row > 1000 THEN too_old() ELSE 1 END"
		} else {
			s.openAccounts()
		}
		got, err := s.extract(selection, func() {
			if !s.isOracle() {
				s.network.cutAll()
			}
		})
		if err == nil || !strings.Contains(err.Error(), "has lost the snapshot") || errors.Is(err, ErrBadSelection) || len(got.runs) == 0 {
			s.Errorf("after the runs %v: %v", got.runs, err)
		}
	})
}

func TestPostgreSQLsOwnTablesAndTypesAreExtracted(t *testing.T) {
	t.Parallel()
	on(t, []string{onPostgres}, func(s *site) {
		s.sql(`CREATE TABLE {t} (k int, small smallint, free numeric, wide numeric(50), code char(3), id uuid, doc jsonb, span interval, list int[], at timestamp(0), endless date) PARTITION BY LIST (k)`)
		for k := range 2 {
			s.sql(fmt.Sprintf("CREATE TABLE %s_%d PARTITION OF {t} FOR VALUES IN (%[2]d)", s.table.Name, k))
		}
		s.sql(`INSERT INTO {t} VALUES (0, -7, 1.50, 1e45, 'a', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a": 1}', '1 day', '{1,NULL}', '1900-01-01 00:00:01', 'infinity')`)
		s.sql(`INSERT INTO {t} (k, code) SELECT n % 2, 'x' FROM generate_series(1, 400000) n`)
		if _, err := s.extract(Selection{Table: s.table.Name, Workers: 2}); !errors.Is(err, ErrBadValue) || !strings.Contains(err.Error(), `"endless"`) {
			s.Errorf("got %v", err)
		}
		// The pattern fits the partitions' names too.
		got := must(s.extract(Selection{Table: s.table.Name + "*", Columns: strings.Fields("small free wide code id doc span list at"), Workers: 2}))
		var first []string
		for _, values := range got.values {
			first = append(first, values[0])
		}
		want := `-7|1.50|1` + strings.Repeat("0", 45) + `|a  |a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|{"a": 1}|P1D|{1,NULL}|1900-01-01 00:00:01`
		if strings.Join(first, "|") != want || len(got.values[0]) != 400_001 || got.ranges < 2 {
			s.Errorf("%d rows in %d ranges, and the first is %q", len(got.values[0]), got.ranges, first)
		}
	})
}

func TestAnExtractIsChargedToOneBucket(t *testing.T) {
	t.Parallel()
	inRealTime(t, []string{onSQLite}, func(s *site) {
		s.load(s.newLoad(ids(100)))
		x := must(Extract(s.Context(), s.origins(), Selection{Table: s.table.Name, Workers: 2, RowsPerSecond: 1}))
		defer x.Close()
		ctx, stop := context.WithCancel(s.Context())
		go func() {
			for x.databases[0].bucket.Tokens() >= 0 { // until a row waits
				runtime.Gosched()
			}
			stop()
		}()
		if err := x.Read(ctx, func([]arrow.Array) error { return nil }); !errors.Is(err, context.Canceled) {
			s.Errorf("got %v", err)
		}
	})
}

func TestAMailboxListsWhatHasNoFinalReply(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		s.sql("CREATE TABLE {t} (batch_id {text}, row_count {int})")
		m := Mailbox{Address: s.address, Ends: s.table.Name, Replies: s.table.Name + "_replies", BatchColumn: "Batch_ID", Final: []string{"done"}}
		s.Cleanup(func() { _, _ = s.try("DROP TABLE " + s.name(m.Replies)) })
		for _, values := range []string{"'a', 1", "'b''?', NULL", "'c', 3", "NULL, 4"} {
			s.sql("INSERT INTO {t} VALUES (" + values + ")")
		}
		for _, status := range []string{"delivering", "done"} {
			check(m.Reply(s.Context(), "a", []Reply{{Status: status, Rows: 5, OK: 3, Receipt: strings.Repeat("x", 5000)}, {Tag: "dnd", Status: status, Rows: 2}}))
		}
		check(m.Reply(s.Context(), "b'?", []Reply{{Status: "held", Message: strings.Repeat("长", 5000)}}))
		if got := fmt.Sprint(must(m.Announcements(s.Context(), "row_count", "absent"))); got != "[{b'? held map[row_count:]} {c  map[row_count:3]}]" {
			s.Errorf("got %s", got)
		}
		s.want("SELECT tag, row_count, ok_count, status FROM "+s.name(m.Replies)+" WHERE batch_id = 'a' ORDER BY row_count", "dnd 2  done  5 3 done")
	})
}
