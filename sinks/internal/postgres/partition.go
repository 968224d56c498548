package postgres

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"sluice/sinks/internal/target"
)

// Stage adds a CHECK constraint, so that Publish need not scan the rows.
func (c *conn) Stage(ctx context.Context, p target.Partition) error {
	found, err := c.Query(ctx, "SELECT to_regclass($2) IS NOT NULL, relreplident IN ('f', 'i') FROM pg_class WHERE oid = $1::text::regclass", p.Table.SQL(), p.Staging.SQL())
	if err != nil || found[0][0] == "t" {
		return err
	}
	// An identity stays the table's own: a copy would have a second sequence.
	statements := []string{fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (LIKE %s INCLUDING ALL EXCLUDING IDENTITY, CHECK (%[3]s IS NOT NULL AND %[3]s = %s))",
		p.Staging.SQL(), p.Table.SQL(), p.Key, target.Literal(p.Load))}
	if found[0][1] == "t" { // LIKE does not copy it, and a published table without one takes no updates
		statements = append(statements, "ALTER TABLE "+p.Staging.SQL()+" REPLICA IDENTITY FULL")
	}
	return c.alter(ctx, "{}", statements...)
}

func (c *conn) Publish(ctx context.Context, p target.Partition) error {
	found, err := c.Query(ctx, `SELECT relispartition, ARRAY(SELECT partdefid FROM pg_partitioned_table WHERE partrelid = $1::text::regclass AND partdefid <> 0)
		FROM pg_class WHERE oid = $2::text::regclass`, p.Table.SQL(), p.Staging.SQL())
	if err != nil || found[0][0] == "t" {
		return err
	}
	return c.alter(ctx, found[0][1], fmt.Sprintf("ALTER TABLE %s ATTACH PARTITION %s FOR VALUES IN (%s)", p.Table.SQL(), p.Staging.SQL(), target.Literal(p.Load)))
}

// findAttachment returns a table's parent; whether the table can be detached concurrently, which needs PostgreSQL 14 and no
// default partition; the parent's partition that is half detached; and the relations that the next step locks.
// It reads inhdetachpending through JSON, because older servers lack that column.
const findAttachment = `SELECT i.inhparent::regclass, p.partdefid = 0 AND current_setting('server_version_num')::int >= 140000, half.inhrelid::regclass,
	CASE WHEN half.inhrelid IS NULL THEN ARRAY[c.oid, i.inhparent] ELSE ARRAY[half.inhrelid] END
		|| ARRAY(SELECT unnest(ARRAY[conrelid, confrelid]) FROM pg_constraint WHERE contype = 'f' AND c.oid IN (conrelid, confrelid))
FROM pg_class c LEFT JOIN pg_inherits i ON i.inhrelid = c.oid AND c.relispartition LEFT JOIN pg_partitioned_table p ON p.partrelid = i.inhparent
	LEFT JOIN pg_inherits half ON half.inhparent = i.inhparent AND to_jsonb(half) ->> 'inhdetachpending' = 'true'
WHERE c.oid = to_regclass($1)`

// Drop detaches the partition first, because dropping an attached one locks the whole table.
// It chooses each step from the catalogue, so it continues whatever an earlier call has left.
func (c *conn) Drop(ctx context.Context, p target.Partition) error {
	var last []string
	var failure error
	for {
		found, err := c.Query(ctx, findAttachment, p.Staging.SQL())
		if err != nil || len(found) == 0 {
			return err
		} else if failure != nil && slices.Equal(found[0], last) {
			return failure
		}
		// A fatal error may only mean that another removal was quicker. The catalogue has then changed.
		last, failure = found[0], c.dropStep(ctx, p.Staging, found[0])
		if failure != nil && (Dialect{}).Classify(failure) != target.Fatal {
			return failure
		}
	}
}

// dropStep takes the step that follows from a row of [findAttachment].
func (c *conn) dropStep(ctx context.Context, partition target.Name, attachment []string) error {
	parent, concurrently, halfDetached, locked := attachment[0], attachment[1] == "t", attachment[2], attachment[3]
	detach := "ALTER TABLE " + parent + " DETACH PARTITION "
	switch {
	case parent == "":
		return c.alter(ctx, locked, "DROP TABLE IF EXISTS "+partition.SQL())
	case ownPartition().MatchString(halfDetached): // it may be another load's, but a table can have only one
		return c.alterConcurrently(ctx, locked, detach+halfDetached+" FINALIZE")
	case halfDetached != "":
		return pending("another partition is being detached: if that was interrupted, run " + detach + halfDetached + " FINALIZE")
	case !concurrently:
		return c.alter(ctx, locked, detach+partition.SQL())
	}
	err := c.alterConcurrently(ctx, locked, detach+partition.SQL()+" CONCURRENTLY")
	if hasCode(err, wrongState) {
		return pending("another partition is being detached")
	}
	return err
}

// ownPartition matches the names of staging tables, with or without a schema.
var ownPartition = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|\.)sluice_[0-9a-f]+_[0-9a-f]+$`) })
