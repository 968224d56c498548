package sinks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sluice/sinks/internal/target"
)

// ErrUnreachable means that the database is down, full or locked. A job would wait and retry.
var ErrUnreachable = errors.New("the database cannot be used now")

// ErrLogin means that the target refused the login. Repeating it could lock the account.
var ErrLogin = target.ErrLogin

// preflightTimeout is short, because a caller is waiting to hear whether the database is up.
const preflightTimeout = 10 * time.Second

func withConn(ctx context.Context, s Settings, a Address, lookOnly bool, work func(context.Context, target.Conn) error) error {
	return withConnFor(ctx, min(s.Timeout, preflightTimeout), s, a, lookOnly, work)
}

func withConnFor(ctx context.Context, atMost time.Duration, s Settings, a Address, lookOnly bool, work func(context.Context, target.Conn) error) error {
	err := withTimeout(ctx, atMost, func(ctx context.Context) error {
		conn, err := a.connect(ctx, s.Timeout, target.Session{LookOnly: lookOnly})
		if err != nil {
			return err
		}
		defer conn.Close()
		return work(ctx, conn)
	})
	switch {
	case err == nil || ctx.Err() != nil:
		return ctx.Err()
	case classify(a.dialect, err) == target.Transient:
		return fmt.Errorf("%w: %w", ErrUnreachable, redactedError{err})
	}
	return redactedError{err}
}

// Preflight checks that a load can work, before its batch is recorded. If create is true, it creates the table, so that the
// next batch is checked against it. It returns a [Misfit], [ErrUnreachable], or an error about the settings or the grants.
func Preflight(ctx context.Context, s Settings, l Load, create bool) error {
	if err := l.checkTypes(); err != nil {
		return err
	}
	return withConn(ctx, s, l.Address, !create, func(ctx context.Context, conn target.Conn) error {
		if log, isLog := conn.(target.Opener); isLog {
			return openLog(ctx, log, &l, create)
		} else if s.Health.Query != "" {
			if _, err := s.Health.askQuery(ctx, conn); err != nil {
				return fmt.Errorf("health.query failed: %w", err)
			}
		}
		p, err := prepare(ctx, conn, &l, create)
		if err != nil {
			return err
		}
		return p.checkZones()
	})
}

// A Finding is the result of one check: ok, warning or failed.
type Finding = target.Finding

// Check tests the connection, the health probe and, if the load names one, the table. It changes
// nothing. If columnsKnown is false, the load has only the audit's columns.
func Check(ctx context.Context, s Settings, l Load, columnsKnown bool) []Finding {
	c := checker{}
	err := withConn(ctx, s, l.Address, true, func(ctx context.Context, conn target.Conn) error {
		c.conn = conn
		c.add("connection", target.Passed, "%s", l.Address)
		if p := newProber(s.Health, l.dialect()); p != nil {
			p.check(ctx, &c)
		}
		return c.checkTable(ctx, &l, columnsKnown)
	})
	if err != nil {
		c.add("connection", target.Failed, "%v", err)
	}
	return c.findings
}

// Failed reports whether any finding would stop a load.
func Failed(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Result == target.Failed })
}

// Connected reports whether [Check] could log in. If it could not, a second try might lock the account.
func Connected(findings []Finding) bool {
	return !slices.ContainsFunc(findings, func(f Finding) bool { return f.Check == "connection" && f.Result == target.Failed })
}

type checker struct {
	conn     target.Conn
	findings []Finding
}

func (c *checker) add(check, result, format string, args ...any) {
	c.findings = append(c.findings, Finding{Check: check, Result: result, Detail: fmt.Sprintf(format, args...)})
}

func (c *checker) checkTable(ctx context.Context, l *Load, columnsKnown bool) error {
	if l.Table.Name == "" {
		findings, err := c.conn.Inspect(ctx, target.Table{}, target.Layout{}, false)
		c.findings = append(c.findings, findings...)
		return err
	}
	if log, isLog := c.conn.(target.Opener); isLog {
		what := map[bool]string{true: "topic", false: "folder"}[l.Address.IsKafka()]
		if err := openLog(ctx, log, l, false); err != nil {
			c.add(what, target.Failed, "%v", redactedError{err})
		} else {
			c.add(what, target.Passed, "%s is there, or may be created", l.Table.Name)
		}
		return nil
	}
	p, err := describeTables(ctx, c.conn, l)
	if err != nil {
		return err
	}
	absent := slices.ContainsFunc(p.objects(), func(o object) bool { return !o.Exists() })
	findings, err := c.conn.Inspect(ctx, p.table, l.Table.layout(), absent && l.Table.Create)
	c.findings = append(c.findings, findings...)
	if err != nil {
		return err
	}
	var viewErr error
	if p.hasView() {
		viewErr = p.checkView(ctx, c.conn.Query)
	}
	for i, o := range p.objects() {
		switch role := [...]string{"ledger", "table", "view"}[i]; {
		case o.Restricted != "":
			c.add(role, target.Failed, "%s", o.Restricted)
		case role == "view" && viewErr != nil:
			c.add(role, target.Failed, "%v", redactedError{viewErr})
		case o.Exists():
			c.add(role, target.Passed, "%s", o.SQL())
		case p.hasView():
			c.add(role, target.Failed, "%s is absent", o.SQL())
		case l.Table.Create:
			c.add(role, target.Passed, "%s will be created", o.SQL())
		default:
			c.add(role, target.Failed, "%s is absent, and create is false: have a DBA run what sluice sink ddl prints", o.SQL())
		}
	}
	c.checkColumns(p, columnsKnown)
	if err := p.checkServer(ctx, c.conn); errors.As(err, new(Misfit)) {
		c.add("version", target.Failed, "%v", err)
	} else if err != nil {
		return err
	}
	if err := c.checkIndex(ctx, p); err != nil {
		return err
	}
	if !Failed(findings) {
		c.tryGrants(ctx, p)
	}
	if Failed(c.findings) {
		return nil
	}
	return c.checkViewGap(ctx, p)
}

func (c *checker) checkColumns(p *plan, known bool) {
	p.columnsUnknown = !known
	if !known {
		for i := range p.table.Columns {
			p.table.Columns[i].Filled = true // a batch may have this column
		}
	}
	switch err := p.fit(); {
	case err != nil:
		c.add("columns", target.Failed, "%v", err)
	case known:
		c.add("columns", target.Passed, "all %d fit", len(p.columns))
	default:
		c.add("columns", target.Passed, "sluice's own columns fit: add --like FILE to check a list's columns too")
	}
}

func (c *checker) checkIndex(ctx context.Context, p *plan) error {
	if !p.table.Exists() || p.table.Partitioned {
		return nil
	}
	indexed, err := p.indexed(ctx, c.conn.Query)
	if err == nil && !indexed {
		c.add("index", target.Warning, "counts and deletes will read the whole table: index it on (%s, %s)", target.LoadColumn, target.RowColumn)
	}
	return err
}

// tryGrants runs each kind of statement on no rows, and rolls it back.
func (c *checker) tryGrants(ctx context.Context, p *plan) {
	var statements []string
	if load := p.column(loadAt); findColumn(p.table.Columns, nil, target.LoadColumn) >= 0 {
		statements = append(statements, fmt.Sprintf("INSERT INTO %[1]s (%[2]s) SELECT %[2]s FROM %[1]s", p.table.SQL(), load),
			fmt.Sprintf("UPDATE %s SET %[2]s = %[2]s", p.table.SQL(), load), "DELETE FROM "+p.table.SQL())
	}
	if ledger := p.ledger.SQL(); p.ledger.Exists() {
		statements = append(statements, "INSERT INTO "+ledger+" SELECT * FROM "+ledger, "UPDATE "+ledger+" SET step = step")
	}
	for _, statement := range statements {
		err := c.conn.Transact(ctx, func() error {
			if _, err := c.conn.Exec(ctx, statement+" WHERE 1 = 0"); err != nil {
				return err
			}
			return errTrial
		})
		if !errors.Is(err, errTrial) {
			c.add("grants", target.Failed, "%v: sluice sink ddl prints the grants", redactedError{err})
			return
		}
	}
	c.add("grants", target.Passed, "the user can load, mark and remove rows")
}
