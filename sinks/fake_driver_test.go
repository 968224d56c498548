package sinks

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"io"
	"net"
	"reflect"
	"regexp"
	"strings"
	"sync"

	goora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/configurations"

	"sluice/sinks/internal/oracle"
	"sluice/sinks/internal/target"
)

// A fakeDriver behaves as go-ora does where that can do harm, and fails the test
// where go-ora would lose data in silence.
type fakeDriver struct {
	server  *fakeOracle
	network *network
	dialer  configurations.DialerContext
}

func (f *fakeOracle) address(n *network) Address {
	a := must(ParseAddress("oracle://sluice:secret@localhost/fake"))
	a.dialect = oracle.Dialect{Connector: func(_ string, dialer configurations.DialerContext) driver.Connector { return fakeDriver{f, n, dialer} }}
	return a
}

func (fakeDriver) Driver() driver.Driver { return nil }

func (d fakeDriver) Connect(ctx context.Context) (driver.Conn, error) {
	if d.server.refuseLogin != nil {
		return nil, d.server.refuseLogin
	}
	socket, err := d.dialer.DialContext(ctx, "tcp", d.server.host)
	if err != nil {
		return nil, err
	}
	c := &fakeConn{fakeDriver: d, session: d.server.newSession(), socket: socket, closed: make(chan struct{}), link: d.network.newLink(func() {})}
	d.server.jobs.Go(func() { // the server ends a session when its socket closes
		_, _ = io.Copy(io.Discard, socket)
		close(c.closed)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.close()
	})
	return c, nil
}

type fakeConn struct {
	fakeDriver
	*session
	socket net.Conn
	closed chan struct{}
	link   *link
	mu     sync.Mutex // is held while the session works
}

// message ignores any context. Only a closed socket ends its wait on a silent network.
func (c *fakeConn) message() error {
	arrives, silent := c.network.carries(c.link)
	if _, err := c.socket.Write(nil); err != nil {
		return err
	} else if arrives {
		return nil
	} else if silent {
		<-c.closed
	}
	return driver.ErrBadConn // after the work is done too, so a pool would run it again
}

func (c *fakeConn) locked(work func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return work()
}

func (c *fakeConn) roundTrip(statement string, work func() error) error {
	if err := c.message(); err != nil {
		return err
	}
	err := c.server.admit(statement)
	if err == nil {
		err = c.locked(work)
	}
	if lost := c.message(); lost != nil {
		return lost
	}
	return err
}

func (c *fakeConn) Prepare(string) (driver.Stmt, error) {
	return nil, c.breach("a prepared statement keeps the types of its first binds")
}

// Close commits, as Oracle does when a client logs off.
func (c *fakeConn) Close() error {
	c.mu.Lock()
	if _, err := c.socket.Write([]byte{0}); err == nil && c.open {
		_ = c.end("COMMIT")
	}
	c.mu.Unlock()
	return c.socket.Close()
}

func (c *fakeConn) Begin() (driver.Tx, error) {
	c.inTransaction = true
	return c, nil
}

func (c *fakeConn) Commit() error {
	c.inTransaction = false
	return c.roundTrip("COMMIT", func() error { return c.end("COMMIT") })
}

func (c *fakeConn) Rollback() error {
	c.inTransaction = false
	return c.roundTrip("ROLLBACK", func() error { return c.end("ROLLBACK") })
}

func (c *fakeConn) CheckNamedValue(*driver.NamedValue) error { return nil }

func (c *fakeConn) breach(format string, args ...any) error {
	c.server.t.Errorf("against go-ora's rules: "+format, args...)
	return target.Errorf(target.Fatal, format, args...)
}

func (c *fakeConn) ExecContext(_ context.Context, statement string, args []driver.NamedValue) (driver.Result, error) {
	rows, err := c.bind(statement, args)
	if err != nil {
		return nil, err
	}
	var changed int64
	err = c.roundTrip(statement, func() (first error) {
		c.server.record(statement, args)
		for _, row := range rows {
			// In an array, the rows around a bad one stay in the transaction.
			n, err := c.exec(statement, row...)
			if changed += n; first == nil {
				first = err
			}
		}
		return first
	})
	return driver.RowsAffected(changed), err
}

func (c *fakeConn) QueryContext(_ context.Context, statement string, args []driver.NamedValue) (driver.Rows, error) {
	bound, err := c.bind(statement, args)
	if err != nil {
		return nil, err
	}
	result := &fakeRows{}
	err = c.roundTrip(statement, func() (err error) {
		c.server.record(statement, nil)
		return result.fill(c.session, statement, bound[0])
	})
	return result, err
}

var (
	quotedParts = regexp.MustCompile(`'[^']*'|"[^"]*"`)
	parameters  = regexp.MustCompile(`:\w+`)
)

// bind returns the values of each execution.
func (c *fakeConn) bind(statement string, args []driver.NamedValue) ([][]any, error) {
	names := parameters.FindAllString(quotedParts.ReplaceAllString(statement, ""), -1)
	for i, name := range names {
		if name != fmt.Sprint(":", i+1) || len(names) != len(args) {
			return nil, c.breach("%d values for %q, which must be :1 to :n, each once and in order", len(args), names)
		}
	}
	if len(args) == 0 || reflect.TypeOf(args[0].Value).Kind() != reflect.Slice {
		row, err := c.values(args, func(v any) any { return v })
		return [][]any{row}, err
	}
	rows := make([][]any, reflect.ValueOf(args[0].Value).Len())
	if !c.inTransaction || len(rows) == 0 || strings.Contains(statement, "APPEND_VALUES") {
		return nil, c.breach("an array must have rows, a transaction, and no APPEND_VALUES")
	}
	for _, arg := range args {
		if v := reflect.ValueOf(arg.Value); v.Kind() != reflect.Slice || v.Type().Elem().Kind() == reflect.Interface || v.Len() != len(rows) {
			return nil, c.breach("%T is not a typed slice of %d values", arg.Value, len(rows))
		}
	}
	var err error
	for i := 0; i < len(rows) && err == nil; i++ {
		rows[i], err = c.values(args, func(v any) any { return reflect.ValueOf(v).Index(i).Interface() })
	}
	return rows, err
}

func (c *fakeConn) values(args []driver.NamedValue, pick func(any) any) (row []any, err error) {
	for _, arg := range args {
		value := pick(arg.Value)
		switch v := value.(type) {
		case int64:
		case []byte:
			if len(v) == 0 {
				value = nil
			}
		case goora.NVarChar:
			value = sql.NullString{String: string(v), Valid: v != ""}
			if len(v) > 4000 {
				err = c.breach("a long text changes how its array is bound")
			}
		case string:
			value, err = c.text(v)
		case sql.NullString:
			value, err = c.text(v.String)
		default:
			err = c.breach("%T is not bound exactly", v)
		}
		if row = append(row, value); err != nil {
			return nil, err
		}
	}
	return row, nil
}

func (c *fakeConn) text(text string) (any, error) {
	if len(text) > 4000 {
		return nil, c.breach("a long text changes how its array is bound")
	} else if converter := c.server.converter; converter != nil {
		text = converter.Decode(converter.Encode(text))
	}
	return sql.NullString{String: text, Valid: text != ""}, nil
}
