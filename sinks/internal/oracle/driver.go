package oracle

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"slices"

	"sluice/sinks/internal/target"
)

// A safeDriver stands between database/sql and one connection of go-ora. It must be that low,
// because database/sql closes a connection by itself, and keeps its locks after a panic.
//
//   - A panic becomes an error.
//   - After a protocol error or one without an ORA code, the replies may be out of step with the requests, so it cuts the socket.
//   - Oracle commits at a clean log-off. So it cuts the socket first, if a transaction may be open.
type safeDriver struct {
	driver.Connector
	dialer *dialer

	conn           driverConn
	tx             driver.Tx // until it has ended for certain
	lastingFailure error
}

type driverConn interface {
	driver.Conn
	driver.ExecerContext
	driver.QueryerContext
	driver.NamedValueChecker
}

func (d *safeDriver) call(work func() error) (err error) {
	if d.lastingFailure != nil {
		return d.lastingFailure
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = target.Errorf(target.Fatal, "the Oracle driver has failed (%v): try again, and report it if it recurs", cause)
		}
		if code := codeOf(err); err == nil || code != 0 && !slices.Contains(protocolCodes, code) {
			return
		}
		if d.dialer.failed.Load() || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) { // TLS can end on a sound socket
			err = target.Errorf(target.Transient, "%w", err)
		}
		d.lastingFailure = err
		if d.conn != nil { // a login may go on at another address
			d.dialer.cut()
		}
	}()
	return work()
}

func answer[T any](d *safeDriver, work func() (T, error)) (result T, _ error) {
	err := d.call(func() (err error) {
		result, err = work()
		return err
	})
	return result, err
}

func (d *safeDriver) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := answer(d, func() (driver.Conn, error) { return d.Connector.Connect(ctx) })
	if err != nil {
		return nil, err
	}
	d.conn = conn.(driverConn)
	return session{d}, nil
}

// A session is the [driver.Conn] of a safeDriver, and its [driver.Tx].
type session struct{ d *safeDriver }

func (s session) CheckNamedValue(v *driver.NamedValue) error { return s.d.conn.CheckNamedValue(v) }

func (session) Prepare(string) (driver.Stmt, error) {
	return nil, errors.New("go-ora keeps the types of a prepared statement's first values, so none is used")
}

func (s session) ExecContext(ctx context.Context, statement string, args []driver.NamedValue) (driver.Result, error) {
	return answer(s.d, func() (driver.Result, error) { return s.d.conn.ExecContext(ctx, statement, args) })
}

func (s session) QueryContext(ctx context.Context, statement string, args []driver.NamedValue) (driver.Rows, error) {
	return answer(s.d, func() (driver.Rows, error) {
		result, err := s.d.conn.QueryContext(ctx, statement, args)
		if err != nil {
			return nil, err
		}
		return rows{result.(driverRows), s.d}, nil
	})
}

func (s session) Begin() (_ driver.Tx, err error) {
	s.d.tx, err = answer(s.d, s.d.conn.Begin)
	return s, err
}

func (s session) Commit() error { return s.end(s.d.tx.Commit) }

func (s session) Rollback() error {
	if s.d.lastingFailure != nil {
		return nil // the server rolls back, as the socket is cut
	}
	return s.end(s.d.tx.Rollback)
}

func (s session) end(how func() error) error {
	err := s.d.call(how)
	if err == nil {
		s.d.tx = nil
	}
	return err
}

func (s session) Close() error {
	if s.d.tx != nil {
		s.d.dialer.cut()
		return nil
	}
	return s.d.call(s.d.conn.Close)
}

type driverRows interface {
	driver.RowsColumnTypeDatabaseTypeName
	driver.RowsColumnTypePrecisionScale
}

type rows struct {
	driverRows
	d *safeDriver
}

func (r rows) Close() error { return r.d.call(r.driverRows.Close) }

// Next tells the end of the rows from the end of the socket. go-ora may report both as io.EOF.
func (r rows) Next(into []driver.Value) error {
	ended, err := answer(r.d, func() (bool, error) {
		err := r.driverRows.Next(into)
		if errors.Is(err, io.EOF) && !r.d.dialer.failed.Load() {
			return true, nil
		}
		return false, err
	})
	if ended {
		return io.EOF
	}
	return err
}
