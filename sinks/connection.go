package sinks

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"sluice/sinks/internal/target"
)

// A connection is one attempt at a job. It knows only what it has read from the database.
type connection struct {
	*plan
	job  *Job
	conn target.Conn
	log  target.Log // nil for a database
	at   position
	// counted is what [connection.countInRanges] has found, or nil.
	counted *tally
}

// ownName returns a name that is unique to this load of this table.
func ownName(id, table string) string {
	return fmt.Sprintf("sluice_%s_%.3x", id, sha256.Sum256([]byte(table)))
}

func (a Address) connect(ctx context.Context, timeout time.Duration, session target.Session) (conn target.Conn, _ error) {
	err := withTimeout(ctx, timeout, func(ctx context.Context) (err error) {
		conn, err = a.dialect.Connect(ctx, a.url, session)
		return err
	})
	return conn, err
}

func (j *Job) connect(ctx context.Context, work func(*connection) error) error {
	conn, err := j.load.Address.connect(ctx, j.sink.settings.Timeout, j.session)
	if err != nil {
		return err
	}
	defer conn.Close()
	c := &connection{job: j, conn: conn}
	c.log, _ = c.conn.(target.Log)
	return work(c)
}

func (c *connection) call(ctx context.Context, call func(context.Context) error) error {
	err := c.job.sink.health.use(func() error { return withTimeout(ctx, c.job.timeout, call) })
	if errors.Is(err, errNoAnswer) {
		c.job.timeout = min(2*c.job.timeout, max(longestCall, c.job.timeout))
	}
	return err
}

func (c *connection) query(ctx context.Context, statement string, args ...any) (rows [][]string, _ error) {
	err := c.call(ctx, func(ctx context.Context) (err error) {
		rows, err = c.conn.Query(ctx, statement, args...)
		return err
	})
	return rows, err
}

// describe finds the table, the ledger and the view, and creates none of them.
func (c *connection) describe(ctx context.Context) error {
	return c.call(ctx, func(ctx context.Context) (err error) {
		c.plan, err = describeTables(ctx, c.conn, &c.job.load)
		return err
	})
}

func (c *connection) transact(ctx context.Context, work func(context.Context) error) error {
	_, err := c.timeTransaction(ctx, work)
	return err
}

// commitTimes are what a transaction has taken before and after its work.
type commitTimes struct{ begin, commit time.Duration }

func (c *connection) timeTransaction(ctx context.Context, work func(context.Context) error) (commitTimes, error) {
	start := time.Now()
	var begun, worked time.Time
	err := c.call(ctx, func(ctx context.Context) error {
		return c.conn.Transact(ctx, func() error {
			begun = time.Now()
			defer func() { worked = time.Now() }()
			if err := c.lockLedgerRow(ctx); err != nil {
				return err
			}
			return work(ctx)
		})
	})
	if err != nil {
		return commitTimes{}, err
	}
	times := commitTimes{begun.Sub(start), time.Since(worked)}
	c.job.sink.trace.add(func(m *secondStats) { m.commits.add(times.commit) })
	return times, nil
}

// lockLedgerRow starts a transaction on a server where a blocked statement outlives its client. The blocked session keeps
// this lock, and the server turns each retry away after a bounded wait. So a load leaves one blocked session at most.
func (c *connection) lockLedgerRow(ctx context.Context) error {
	format := c.job.load.dialect().Traits().LockWait
	if format == "" || !c.ledger.Exists() {
		return nil
	}
	seconds := int(min(c.job.timeout/2, 5*time.Second) / time.Second)
	_, err := c.conn.Query(ctx, c.statement("SELECT step FROM %s"+ownLedgerRow, c.ledger.SQL())+fmt.Sprintf(format, seconds), c.ID, c.ledgerKey())
	return err
}

// markProgress reports the position after a successful step, and resets the back-off, the timeout and the reason for waiting.
func (c *connection) markProgress() {
	c.job.backoff.Reset()
	c.job.timeout = c.job.sink.settings.Timeout
	c.reportCounts()
	c.job.update(func(p *Progress) { p.Waiting = "" })
}

// reportCounts keeps the reason for waiting: a successful claim does not prove that the fault is over.
func (c *connection) reportCounts() {
	if c.log != nil && c.at.phase == phaseUnknown { // zeros would replace [Load.Loaded]
		return
	}
	c.job.update(func(p *Progress) {
		p.Known, p.Loaded, p.Refused, p.Skipped = true, int(c.at.loaded), int(c.at.refused), int(c.at.skipped)
	})
}

func (p *plan) stagingOf(load string) target.Name {
	name, _ := p.dialect().Spell(ownName(load, p.table.Table))
	return p.table.Beside(name)
}

func (c *connection) describeStaging(ctx context.Context, load string) (staging target.Table, _ error) {
	err := c.call(ctx, func(ctx context.Context) (err error) {
		staging, err = c.conn.Describe(ctx, c.stagingOf(load))
		return err
	})
	return staging, err
}

// findRows returns the table that has the load's rows in a phase: its staging table if it has one that is not attached yet, or else the table itself.
func (c *connection) findRows(ctx context.Context, phase string) (target.Name, error) {
	if !c.Table.Partitioned || phase != phaseLoading && phase != phaseUnknown {
		return c.table.Name, nil
	}
	staging, err := c.describeStaging(ctx, c.ID)
	if !staging.Exists() || staging.Attached {
		return c.table.Name, err
	}
	return staging.Name, err
}

func (c *connection) partition() target.Partition {
	return target.Partition{
		Layout: c.Table.layout(), Table: c.table.Name, Staging: c.stagingOf(c.ID), Key: c.column(loadAt), Load: c.ID, Columns: c.columns,
	}
}

// alter repeats a step of a [target.Partitioner] until it is done. Before each try it waits for the sink.
func (c *connection) alter(ctx context.Context, step func(target.Partitioner, context.Context, target.Partition) error) error {
	waits := newBackoff(pollInterval, time.Second)
	for {
		if _, err := c.job.acquire(ctx, 0); err != nil {
			return err
		}
		err := c.call(ctx, func(ctx context.Context) error { return step(c.conn.(target.Partitioner), ctx, c.partition()) })
		if !errors.Is(err, target.ErrPending) {
			return err
		}
		c.job.update(func(p *Progress) { p.Waiting = err.Error() })
		if err := sleep(ctx, waits.NextBackOff()); err != nil {
			return err
		}
	}
}

// load continues a load from its position in the ledger, until the view shows it.
func (c *connection) load(ctx context.Context) error {
	if c.job.load.Address.IsFolder() {
		return c.loadFiles(ctx)
	} else if err := c.begin(ctx); err != nil {
		return err
	}
	for {
		if err := asFatal(c.Journal.Rewind(c.at.lastRow)); err != nil {
			return err
		}
		if err := c.proceed(ctx); !errors.Is(err, errAmended) {
			return err
		}
	}
}

var errWithdrawnLater = target.Errorf(target.Fatal, "the ledger says that this load is withdrawn, probably by a newer copy of the state folder: undo the batch here too, or run sluice batch deliver --again")

// proceed first amends the rows that are already loaded, so that the view never gains a withdrawn row.
func (c *connection) proceed(ctx context.Context) (err error) {
	if err := c.amend(ctx, c.isLoaded); err != nil {
		return err
	}
	switch {
	case c.at.phase == phaseLoading:
		if err = c.fill(ctx); err == nil && c.at.phase == phasePublishing {
			return c.proceed(ctx)
		}
	case c.log == nil && c.at.phase != phaseWithdrawn:
		err = c.show(ctx)
	}
	if err != nil {
		return err
	}
	if c.at.phase != phaseReady {
		return errWithdrawnLater
	}
	c.markProgress()
	return nil
}

func (c *connection) begin(ctx context.Context) error {
	if _, err := c.job.acquire(ctx, 0); err != nil {
		return err
	}
	var err error
	if c.log != nil {
		err = c.claimLog(ctx, c.job.load.Journal.Begin)
	} else {
		err = c.claimTable(ctx)
	}
	if err != nil {
		return err
	}
	c.reportCounts()
	return nil
}

func (c *connection) claimTable(ctx context.Context) error {
	l := &c.job.load
	err := c.call(ctx, func(ctx context.Context) (err error) {
		c.plan, err = prepare(ctx, c.conn, l, !l.Moved)
		return err
	})
	if err != nil {
		return err
	} else if !c.ledger.Exists() {
		return errUnknownHere
	}
	if err := c.Journal.Begin(); err != nil {
		return asFatal(err)
	}
	table, err := c.findRows(ctx, phaseLoading)
	if err != nil {
		return err
	}
	return c.claim(ctx, phaseLoading, func(ctx context.Context) error {
		if c.at.phase != phaseLoading {
			return nil
		}
		// Rows past the position would be loaded twice, or be refused as repeats.
		ahead, err := count(ctx, c.conn.Query, fmt.Sprint(c.fromLoad(table), " AND ", c.column(rowAt), " > ", c.at.lastRow), c.ID)
		if err == nil && ahead > 0 {
			return c.ledgerBehind(table)
		}
		return err
	})
}

func (c *connection) fill(ctx context.Context) error {
	if c.Table.Partitioned && !c.table.InsertHooks {
		return c.stage(ctx)
	} else if c.Table.Partitioned { // attach the partition first, so that the rows go through the table itself
		if err := c.alter(ctx, target.Partitioner.Stage); err != nil {
			return err
		}
		if err := c.alter(ctx, target.Partitioner.Publish); err != nil {
			return err
		}
	}
	if err := c.writeRows(ctx, c.table.Name); err != nil {
		return err
	} else if c.log != nil {
		return c.setPhase(ctx, phaseReady)
	}
	return c.show(ctx)
}

func (c *connection) stage(ctx context.Context) error {
	if c.at.loaded == 0 {
		if err := c.alter(ctx, target.Partitioner.Stage); err != nil {
			return err
		}
	}
	staging := c.stagingOf(c.ID)
	if err := c.writeRows(ctx, staging); err != nil {
		return err
	}
	if _, err := c.acquireUnamended(ctx, 0); err != nil {
		return err
	}
	found, err := count(ctx, c.query, c.fromLoad(staging), c.ID)
	if err != nil {
		return err
	} else if found != c.at.loaded {
		return c.wrongRows(staging, found)
	}
	return c.setPhase(ctx, phasePublishing)
}
