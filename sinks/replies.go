package sinks

import (
	"context"
	"fmt"
	"strings"

	"sluice/sinks/internal/target"
)

// A Mailbox is a pair of tables. Senders announce their batches in one, and read the answers in the other.
type Mailbox struct {
	Address Address
	// Ends is the table with a row for each complete batch. Replies is the table of answers, and is created if it is absent.
	Ends, Replies string
	// BatchColumn names the batch in the senders' tables.
	BatchColumn string
	// Final are the statuses after which a batch is not listed again.
	Final []string
}

// An Announcement is a row of the table of ends.
type Announcement struct {
	Batch string
	// Status is the status of the batch's latest reply, or "".
	Status string
	// Cells has the values of the requested columns that the table has, with "" for a null.
	Cells map[string]string
}

// A Reply is a row of the table of replies. The row for the batch as a whole has no Tag.
type Reply struct {
	Tag, Status, Message, Receipt string
	Rows, OK                      int
}

// mailboxTables are a mailbox's tables, as found in the catalogue.
type mailboxTables struct {
	*plan         // for its statements
	conn          target.Conn
	ends, replies target.Table
}

func (m Mailbox) withTables(ctx context.Context, work func(context.Context, mailboxTables) error) error {
	s := DefaultSettings()
	return withConnFor(ctx, s.Timeout, s, m.Address, true, func(ctx context.Context, conn target.Conn) (err error) {
		r, d := mailboxTables{plan: &plan{Load: &Load{Address: m.Address}}, conn: conn}, m.Address.dialect
		if r.ends, err = conn.Describe(ctx, Table{Name: m.Ends}.name(d)); err != nil {
			return err
		} else if findColumn(r.ends.Columns, nil, m.BatchColumn) < 0 {
			return target.Errorf(target.Fatal, "there is no table %q with a column %q: fix end_table or batch_column", m.Ends, m.BatchColumn)
		}
		if err := checkOneMatch(r.ends.Columns, nil, m.BatchColumn); err != nil {
			return target.Errorf(target.Fatal, "table %s: %v", m.Ends, err)
		}
		if r.replies, err = conn.Describe(ctx, Table{Name: m.Replies}.name(d)); err == nil && !r.replies.Exists() {
			if r.replies.Table, err = spell(d, r.replies.Table); err == nil {
				err = checkServer(ctx, conn, target.Layout{}, r.replies.Table)
			}
		}
		if err == nil {
			err = ensure(ctx, conn, object{&r.replies, r.createReplies})
		}
		if err != nil {
			return err
		}
		return work(ctx, r)
	})
}

func (r mailboxTables) createReplies() string {
	d := r.dialect()
	text, number := d.Declare(target.Type{Kind: target.Text}), d.Declare(target.Type{Kind: target.Integer, Bits: 64})
	return createTable(r.replies.Name, []string{
		"batch_id " + text + " NOT NULL", "tag " + text, "row_count " + number + " NOT NULL", "ok_count " + number, "status " + text + " NOT NULL",
		"message " + text, "receipt " + text, "replied_at " + d.Declare(target.Type{Kind: target.Instant, Scale: 6}) + " DEFAULT CURRENT_TIMESTAMP NOT NULL",
	})
}

// Announcements returns the announced batches that have no final reply, ordered by id.
func (m Mailbox) Announcements(ctx context.Context, columns ...string) (all []Announcement, _ error) {
	err := m.withTables(ctx, func(ctx context.Context, r mailboxTables) error {
		d := r.dialect()
		asText := func(at int) string {
			return fmt.Sprintf("CAST(e.%s AS %s)", target.Quote(r.ends.Columns[at].Name), d.Declare(target.Type{Kind: target.Text}))
		}
		key := findColumn(r.ends.Columns, nil, m.BatchColumn)
		list, final := []string{asText(key), "r.status"}, []string{}
		var found []string
		for _, name := range columns {
			if at := findColumn(r.ends.Columns, nil, name); at >= 0 {
				list, found = append(list, asText(at)), append(found, name)
				if r.ends.Columns[at].Kind >= target.Date {
					list[len(list)-1] = fmt.Sprintf(d.Traits().DayText, "e."+target.Quote(r.ends.Columns[at].Name))
				}
			}
		}
		for _, status := range m.Final {
			final = append(final, d.Literal(status))
		}
		rows, err := r.conn.Query(ctx, fmt.Sprintf("SELECT %s FROM %s e LEFT JOIN %s r ON r.batch_id = %s AND r.tag IS NULL WHERE e.%s IS NOT NULL AND (r.status IS NULL OR r.status NOT IN (%s)) ORDER BY e.%[5]s",
			strings.Join(list, ", "), r.ends.SQL(), r.replies.SQL(), asText(key), target.Quote(r.ends.Columns[key].Name), strings.Join(final, ", ")))
		for _, row := range rows {
			a := Announcement{Batch: row[0], Status: row[1], Cells: map[string]string{}}
			for i, name := range found {
				a.Cells[name] = strings.TrimSpace(row[2+i])
			}
			all = append(all, a)
		}
		return err
	})
	return all, err
}

// maxReplyBytes is what a text column takes in Oracle.
const maxReplyBytes = 4000

// Reply replaces a batch's replies in one transaction. A receipt that is too long is left out.
func (m Mailbox) Reply(ctx context.Context, batch string, replies []Reply) error {
	return m.withTables(ctx, func(ctx context.Context, r mailboxTables) error {
		return r.conn.Transact(ctx, func() error {
			_, err := r.conn.Exec(ctx, r.statement("DELETE FROM %s WHERE batch_id = ?", r.replies.SQL()), batch)
			for i := 0; err == nil && i < len(replies); i++ {
				reply, ok := replies[i], "NULL"
				if reply.Tag == "" {
					ok = fmt.Sprint(reply.OK)
				}
				if len(reply.Receipt) > maxReplyBytes {
					reply.Receipt = ""
				}
				_, err = r.conn.Exec(ctx, r.statement("INSERT INTO %s (batch_id, tag, row_count, ok_count, status, message, receipt) VALUES (?, NULLIF(?, ''), ?, %s, ?, NULLIF(?, ''), NULLIF(?, ''))", r.replies.SQL(), ok),
					batch, reply.Tag, int64(reply.Rows), reply.Status, fmt.Sprintf("%.*s", maxReplyBytes/4, reply.Message), reply.Receipt)
			}
			return err
		})
	})
}
