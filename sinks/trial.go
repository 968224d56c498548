package sinks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/sinks/internal/cells"
	"sluice/sinks/internal/target"
)

// trialTimeout ends a step, because a job would wait for ever.
const trialTimeout = 2 * time.Minute

// A trial does all that sluice does with a table, on a scratch table with invented rows.
type trial struct {
	sink  *Sink
	load  Load
	rows  *trialRows
	loads []string // the ids, which name the staging tables
}

// Trial loads, withdraws, extracts and removes invented rows. It uses a scratch table with l's columns and layout, and
// a ledger of its own, and drops both afterwards. It returns a finding for each step, and stops at the first that fails.
func (s *Sink) Trial(ctx context.Context, l Load) []Finding {
	if pause, _ := s.pauseAndRate(); pause != "" {
		return []Finding{{Check: "trial", Result: target.Failed, Detail: "it did not run, as the sink is " + pause}}
	} else if !l.Address.IsDatabase() {
		return []Finding{{Check: "trial", Result: target.Warning, Detail: "it did not run, as the sink is not a database"}}
	}
	t := newTrial(s, l)
	var findings []Finding
	run := func(ctx context.Context, name string, step func(context.Context) (string, error)) {
		ctx, cancel := context.WithTimeout(ctx, trialTimeout)
		defer cancel()
		start := time.Now()
		detail, err := step(ctx)
		result := target.Passed
		if errors.As(err, new(trialWarning)) {
			result, detail = target.Warning, redactedError{err}.Error()
		} else if err != nil {
			result, detail = target.Failed, redactedError{err}.Error()
		}
		findings = append(findings, Finding{Check: "trial: " + name, Result: result, Detail: fmt.Sprintf("%s (%d ms)", detail, time.Since(start).Milliseconds())})
	}
	for _, step := range []struct {
		name string
		run  func(context.Context) (string, error)
	}{
		{"load", t.loadTwice}, {"values", t.readBack}, {"extract", t.extract}, {"search", t.search}, {"withdraw", t.withdraw},
		{"bad row", t.refuse}, {"undo", t.undo}, {"apply", t.apply},
	} {
		if run(ctx, step.name, step.run); Failed(findings) {
			break
		}
	}
	run(context.WithoutCancel(ctx), "clean up", t.cleanUp)
	return findings
}

// A trialWarning is a step's result that stops no load.
type trialWarning struct{ error }

func newTrial(s *Sink, l Load) *trial {
	name := "sluice_trial_" + NewLoadID()[:6]
	l.Batch, l.trialLedger = "trial", name+"_log"
	if schema := l.Table.name(l.dialect()).Schema; schema != "" && l.Table.Create && !l.dialect().Traits().OwnSchemas {
		name = schema + "." + name
	}
	l.Table.Name, l.Table.Create = name, true
	rows := newTrialRows(&l)
	return &trial{sink: s, load: l, rows: rows}
}

func (t *trial) newLoad() {
	t.load.ID, t.rows.refused = NewLoadID(), map[int64]string{}
	t.loads = append(t.loads, t.load.ID)
}

func (t *trial) wait(j *Job) error {
	err := j.Wait()
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("it did not end in %v: %s", trialTimeout, j.Progress().Waiting)
	}
	return err
}

func (t *trial) withTables(ctx context.Context, work func(context.Context, target.Conn, *plan) error) error {
	return withConnFor(ctx, trialTimeout, t.sink.settings, t.load.Address, false, func(ctx context.Context, conn target.Conn) error {
		p, err := describeTables(ctx, conn, &t.load)
		if err != nil {
			return err
		}
		return work(ctx, conn, p)
	})
}

// expect counts the rows of the latest load.
func (t *trial) expect(ctx context.Context, inTable, inView int) error {
	return t.withTables(ctx, func(ctx context.Context, conn target.Conn, p *plan) error {
		found, err := p.tally(ctx, conn.Query)
		if err == nil && (found.rows != int64(inTable) || found.shown != int64(inView)) {
			return target.Errorf(target.Fatal, "the table has %d rows and the view %d, instead of %d and %d", found.rows, found.shown, inTable, inView)
		}
		return err
	})
}

func (t *trial) loaded() int { return trialSize - len(t.rows.refused) }

func (t *trial) loadTwice(ctx context.Context) (string, error) {
	t.newLoad()
	for range 2 {
		if err := t.wait(t.sink.Load(ctx, t.load)); err != nil {
			return "", err
		}
	}
	for _, row := range slices.Sorted(maps.Keys(t.rows.refused)) {
		if row > int64(len(trialValues)) {
			return "", fmt.Errorf("an ordinary row was refused: %s", t.rows.refused[row])
		}
	}
	layout := "a plain table"
	if t.load.Table.Partitioned {
		layout = "a partition"
	}
	return fmt.Sprintf("%d rows were loaded twice into %s, and are there once", t.loaded(), layout), t.expect(ctx, t.loaded(), t.loaded())
}

// read returns the rows' cells as text.
func (t *trial) read(ctx context.Context, s Selection) (rows [][]string, _ error) {
	x, err := Extract(ctx, []Origin{{"the sink", t.load.Address}}, s)
	if err != nil {
		return nil, err
	}
	defer x.Close()
	err = x.Read(ctx, func(columns []arrow.Array) error {
		for row := range columns[0].Len() {
			values := make([]string, len(columns))
			for i, column := range columns {
				if !column.IsNull(row) {
					values[i] = strings.Clone(cells.Format(cells.Read(column)(row), cells.TypeOf(column.DataType())))
				}
			}
			rows = append(rows, values)
		}
		return nil
	})
	return rows, err
}

func (t *trial) readBack(ctx context.Context) (string, error) {
	columns := []string{target.RowColumn}
	for _, v := range trialValues {
		columns = append(columns, v.Name)
	}
	rows, err := t.read(ctx, Selection{Table: t.load.Table.Name, Columns: columns, Only: &Match{target.LoadColumn, t.load.ID}, Workers: 1})
	if err != nil {
		return "", err
	}
	var refused []string
	for i, v := range trialValues {
		at := slices.IndexFunc(rows, func(row []string) bool { return row[0] == fmt.Sprint(i+1) })
		if reason, isRefused := t.rows.refused[int64(i+1)]; isRefused {
			refused = append(refused, reason)
		} else if at < 0 {
			return "", fmt.Errorf("the row with %s did not come back", v.Name)
		} else if got := rows[at][i+1]; !v.equals(got) {
			return "", fmt.Errorf("%s was %.40q, and came back as %.40q", v.Name, v.text, got)
		}
	}
	if refused != nil {
		return "", trialWarning{fmt.Errorf("some values were refused, and the others came back exactly: %s", strings.Join(refused, "; "))}
	}
	return fmt.Sprintf("%d values of different types came back exactly", len(trialValues)), nil
}

func (t *trial) extract(ctx context.Context) (string, error) {
	rows, err := t.read(ctx, Selection{Table: t.load.Table.Name, Workers: 2})
	if err != nil {
		return "", trialWarning{fmt.Errorf("loads do not need this, but sluice extract does: %w", err)}
	} else if len(rows) != t.loaded() {
		return "", fmt.Errorf("%d rows came back instead of %d", len(rows), t.loaded())
	}
	return "the table was read from a snapshot, but is too small to be split into ranges", nil
}

func (t *trial) search(ctx context.Context) (string, error) {
	var found []int64
	err := t.wait(t.sink.Search(ctx, t.load, Search{Loads: t.loads, Phones: []string{trialPhone(trialSize)}}, func(r LoadedRow) { found = append(found, r.Row) }))
	if errors.Is(err, ErrNotSearchable) {
		return "", trialWarning{err}
	} else if err == nil && !slices.Equal(slices.Compact(found), []int64{trialSize}) {
		err = fmt.Errorf("it found the rows %v instead of row %d", found, trialSize)
	}
	return "a row was found by its number", err
}

func (t *trial) withdraw(ctx context.Context) (string, error) {
	l := t.load
	l.Amendments = fixedAmendments{{Row: trialSize, Tags: "dnd"}, {Row: trialSize - 1, Erased: true}}
	if err := t.wait(t.sink.Amend(ctx, l)); err != nil {
		return "", err
	}
	return "one row was withdrawn, and one erased", t.expect(ctx, t.loaded()-1, t.loaded()-2)
}

// refuse shows that the good rows around a bad one are rolled back with it, and so arrive once.
func (t *trial) refuse(ctx context.Context) (string, error) {
	if t.load.dialect().Traits().Embedded || t.load.Table.layout().Parallel > 0 {
		return "not tried, as this table cannot gain a constraint that is checked for each row", nil
	}
	first, before := t.load.ID, t.loaded()
	err := t.withTables(ctx, func(ctx context.Context, conn target.Conn, p *plan) error {
		_, err := conn.Exec(ctx, fmt.Sprintf("ALTER TABLE %s ADD CHECK (%s = %s OR %s <> %d)", p.table.SQL(), p.column(loadAt), target.Literal(first), p.column(rowAt), trialSize/2))
		return err
	})
	if err != nil {
		return "", err
	}
	t.newLoad()
	if err := t.wait(t.sink.Load(ctx, t.load)); err != nil {
		return "", err
	}
	return "a row that broke a constraint was set aside, and the others were loaded", t.expect(ctx, before-1, before-1)
}

func (t *trial) undo(ctx context.Context) (string, error) {
	for _, t.load.ID = range t.loads {
		if err := t.wait(t.sink.Remove(ctx, t.load)); err != nil {
			return "", err
		}
		if err := t.expect(ctx, 0, 0); err != nil {
			return "", err
		}
	}
	return "all rows were removed", nil
}

const keyedSuffix = "_keyed"

func (t *trial) apply(ctx context.Context) (string, error) {
	l := t.load
	l.Table, l.Columns, l.Rows = Table{Name: l.Table.Name + keyedSuffix}, []Column{{"id", textType}, {"note", textType}}, 1
	err := t.withTables(ctx, func(ctx context.Context, conn target.Conn, p *plan) error {
		text := p.dialect().Declare(target.Type{Kind: target.Text, MaxChars: 8})
		_, err := conn.Exec(ctx, createTable(p.keyedTable(), []string{"id " + text + " PRIMARY KEY", "note " + text}))
		return err
	})
	for _, change := range [][]string{{"a", "old"}, {"b", "old"}, {"a", "new"}, {"b"}} {
		if err != nil {
			return "", err
		}
		run := Run{First: 1}
		for _, value := range change {
			run.Columns = append(run.Columns, cells.Repeat(value, 1))
		}
		pass := Pass{Delete: len(change) == 1, Rows: 1, Source: func(_ context.Context, _ int64, visit func(Run) error) error { return visit(run) }}
		j, _ := t.sink.Apply(ctx, l, Diff{Digest: strings.Repeat(NewLoadID(), 4), Keys: 1, Passes: []Pass{pass}})
		err = t.wait(j)
	}
	if err != nil {
		return "", err
	}
	rows, err := t.read(ctx, Selection{Table: l.Table.Name, Workers: 1, Only: &Match{"id", "a"}})
	deleted, deletedErr := t.read(ctx, Selection{Table: l.Table.Name, Workers: 1, Only: &Match{"id", "b"}})
	if got := slices.Concat(append(rows, deleted...)...); err == nil && deletedErr == nil && !slices.Equal(got, []string{"a", "new"}) {
		err = fmt.Errorf("the table has %q instead of one updated row", got)
	}
	return "rows were inserted, updated and deleted by their key", cmp.Or(err, deletedErr)
}

func (p *plan) keyedTable() target.Name {
	name, _ := p.dialect().Spell(p.table.Table + keyedSuffix)
	return p.table.Beside(name)
}

func (t *trial) cleanUp(ctx context.Context) (string, error) {
	err := t.withTables(ctx, func(ctx context.Context, conn target.Conn, p *plan) (failure error) {
		tables := []target.Name{p.table.Name, p.ledger.Name, p.keyedTable()}
		for _, load := range t.loads {
			tables = append(tables, p.stagingOf(load))
			if jobs, ok := conn.(target.Scheduler); ok && p.table.Partitioned {
				err := jobs.Cancel(ctx, target.Partition{Staging: p.stagingOf(load)})
				failure = cmp.Or(failure, err)
			}
		}
		if p.hasView() {
			_, err := conn.Exec(ctx, "DROP VIEW "+p.view.SQL())
			failure = cmp.Or(failure, err)
		}
		for _, name := range tables {
			table, err := conn.Describe(ctx, name)
			if table.Exists() {
				_, err = conn.Exec(ctx, "DROP TABLE "+name.SQL()+p.dialect().Traits().Purge)
			}
			failure = cmp.Or(failure, err)
		}
		return failure
	})
	if err != nil {
		return "", fmt.Errorf("%w: drop what starts with %s, and any table or job that starts with sluice_%s", err, t.load.Table.Name, strings.Join(t.loads, " or sluice_"))
	}
	return "nothing of " + t.load.Table.Name + " is left", nil
}
