package oracle

import (
	"context"
	"fmt"
	"slices"

	"sluice/sinks/internal/target"
)

// Oracle's DDL commits by itself, so no step here can share a commit with the
// ledger. Each one looks at what is there, and does only what is missing.
// The partition has the staging table's name.

func (c *conn) Stage(ctx context.Context, p target.Partition) error {
	if p.Parallel > 0 {
		return c.create(ctx, fmt.Sprintf("CREATE TABLE %s AS SELECT %s FROM %s WHERE 1 = 0", p.Staging.SQL(), target.ColumnList(p.Columns), p.Table.SQL()))
	}
	s, err := c.readShape(ctx, p.Table)
	if err != nil {
		return err
	}
	return c.create(ctx, append([]string{"CREATE TABLE " + p.Staging.SQL() + s.hash + " FOR EXCHANGE WITH TABLE " + p.Table.SQL()}, s.statements(p.Staging)...)...)
}

func (c *conn) create(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := c.Exec(ctx, statement); err != nil && !slices.Contains(existsCodes, codeOf(err)) {
			return err
		}
	}
	return nil
}

func partitionOf(p target.Partition) string { return target.Quote(p.Staging.Table) }

// A job cannot have the name of a table.
func jobOf(p target.Partition) string { return p.Staging.Table + "_JOB" }

func rowsOf(p target.Partition) string { return p.Table.SQL() + " PARTITION (" + partitionOf(p) + ")" }

func countFirst(from string) string { return "SELECT COUNT(*) FROM " + from + " WHERE ROWNUM = 1" }

func (c *conn) Publish(ctx context.Context, p target.Partition) error {
	err := c.runJob(ctx, jobOf(p), publishAction(p), func() (bool, error) {
		// An exchange leaves the staging table empty, and an insert leaves the partition full.
		if staged, err := c.count(ctx, countFirst(p.Staging.SQL())); !staged {
			return true, unlessGone(err)
		}
		if err := c.create(ctx, fmt.Sprintf("ALTER TABLE %s ADD PARTITION %s VALUES (%s)", p.Table.SQL(), partitionOf(p), target.Literal(p.Load))); err != nil {
			return false, err
		}
		return c.count(ctx, countFirst(rowsOf(p)))
	})
	if err != nil {
		return err
	}
	return c.dropStaging(ctx, p)
}

// publishAction checks again inside the job, because a second exchange would swap the rows back.
func publishAction(p target.Partition) string {
	alter := "ALTER TABLE " + p.Table.SQL()
	steps := []string{alter + " EXCHANGE PARTITION " + partitionOf(p) + " WITH TABLE " + p.Staging.SQL() + " INCLUDING INDEXES WITHOUT VALIDATION UPDATE GLOBAL INDEXES"}
	if p.Parallel > 0 {
		insert := fmt.Sprintf("INSERT /*+ APPEND PARALLEL(%d) */ INTO %s (%s) SELECT * FROM %s", p.Parallel, rowsOf(p), target.ColumnList(p.Columns), p.Staging.SQL())
		steps = []string{"COMMIT", "ALTER SESSION ENABLE PARALLEL DML", insert, "COMMIT"} // it cannot be enabled inside a transaction
	}
	if modify := alter + " MODIFY PARTITION " + partitionOf(p); p.NoLogging {
		steps = slices.Concat([]string{modify + " NOLOGGING"}, steps, []string{modify + " LOGGING"})
	}
	return jobAction(countFirst(rowsOf(p)), steps...)
}

func (c *conn) Drop(ctx context.Context, p target.Partition) error {
	action := jobAction("", "ALTER TABLE "+p.Table.SQL()+" DROP PARTITION "+partitionOf(p)+" UPDATE INDEXES")
	err := c.runJob(ctx, jobOf(p), action, func() (bool, error) {
		there, err := c.count(ctx, "SELECT COUNT(*) FROM all_tab_partitions WHERE table_owner = :1 AND table_name = :2 AND partition_name = :3",
			p.Table.Schema, p.Table.Table, p.Staging.Table)
		return !there, err
	})
	if err != nil {
		return err
	}
	return c.dropStaging(ctx, p)
}

func (c *conn) dropStaging(ctx context.Context, p target.Partition) error {
	_, err := c.Exec(ctx, "DROP TABLE "+p.Staging.SQL()+" PURGE")
	return unlessGone(err)
}

func unlessGone(err error) error {
	if codeOf(err) == noSuchTable {
		return nil
	}
	return err
}

// count reports whether a counting query returns more than zero.
func (c *conn) count(ctx context.Context, query string, args ...any) (bool, error) {
	rows, err := c.Query(ctx, query, args...)
	return err == nil && rows[0][0] != "0", err
}
