package oracle

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"
	"strconv"
	"time"

	goora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/configurations"

	"sluice/sinks/internal/target"
)

// A conn closes its socket when a call's context ends. go-ora would send a break and wait for the
// answer, which never comes if the network drops packets.
type conn struct {
	sql        *target.SQLConn
	alive      context.Context
	disconnect func()

	schema  string
	charset charset
	asOf    string // follows the name of each table that is extracted
	lastJob string // the action of the last job that this connection started
}

// DialContext makes conn go-ora's dialer.
func (c *conn) DialContext(_ context.Context, network, address string) (net.Conn, error) {
	socket, err := new(net.Dialer).DialContext(c.alive, network, address)
	if err == nil {
		context.AfterFunc(c.alive, func() { _ = socket.Close() })
	}
	return socket, err
}

// guard closes the socket if ctx ends. It returns the context for the driver, and a function to call once the driver has answered.
func (c *conn) guard(ctx context.Context) (context.Context, func() bool) {
	return context.WithoutCancel(ctx), context.AfterFunc(ctx, c.disconnect)
}

// newConnector gives each connection its own connector. A shared one would use one database's character set for another.
func newConnector(url string, dialer configurations.DialerContext) driver.Connector {
	connector := goora.NewConnector(url).(*goora.OracleConnector)
	connector.Dialer(dialer)
	return connector
}

// Connect implements [target.Dialect].
func (d Dialect) Connect(ctx context.Context, url string, _ target.Session) (_ target.Conn, err error) {
	if d.Connector == nil {
		d.Connector = newConnector
	}
	c := &conn{}
	c.alive, c.disconnect = context.WithCancel(context.Background())
	login, answered := c.guard(ctx)
	defer answered()
	defer func() {
		if failure := recover(); failure != nil {
			err = target.Errorf(target.Fatal, "the driver does not support this server's login (%v)", failure)
		}
		if err != nil {
			c.disconnect()
		}
	}()
	if c.sql, err = target.OpenSQL(login, sql.OpenDB(d.Connector(withPort(url), c))); err != nil {
		return nil, classifyLogin(err)
	}
	if err := c.setUp(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// classifyLogin marks permanent errors that have no ORA code as fatal, such as a character set that go-ora lacks.
func classifyLogin(err error) error {
	if slices.Contains(loginCodes, codeOf(err)) {
		return target.LoginError(err)
	}
	if codeOf(err) != 0 || errors.As(err, new(net.Error)) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, driver.ErrBadConn) {
		return err
	}
	return target.Errorf(target.Fatal, "%w", err)
}

func (c *conn) setUp(ctx context.Context) error {
	if _, err := c.Exec(ctx, "ALTER SESSION SET NLS_NUMERIC_CHARACTERS = '.,' NLS_CALENDAR = 'GREGORIAN' DDL_LOCK_TIMEOUT = 1"); err != nil {
		return err
	}
	rows, err := c.Query(ctx, "SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA'), value, NLS_CHARSET_ID(value) FROM nls_database_parameters WHERE parameter = 'NLS_CHARACTERSET'")
	if err != nil {
		return err
	}
	id, err := strconv.Atoi(rows[0][2])
	c.schema, c.charset = rows[0][0], newCharset(rows[0][1], id)
	return err
}

func (c *conn) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	ctx, answered := c.guard(ctx)
	defer answered()
	return c.sql.Exec(ctx, statement, args...)
}

func (c *conn) Query(ctx context.Context, statement string, args ...any) ([][]string, error) {
	ctx, answered := c.guard(ctx)
	defer answered()
	return c.sql.Query(ctx, statement, args...)
}

func (c *conn) Transact(ctx context.Context, work func() error) error {
	ctx, answered := c.guard(ctx)
	defer answered()
	return c.sql.Transact(ctx, work)
}

func (c *conn) Close() {
	defer c.disconnect()
	defer time.AfterFunc(time.Second, c.disconnect).Stop() // logging off waits for an answer too
	c.sql.Close()
}
