package oracle

import (
	"context"
	"database/sql"
	"database/sql/driver"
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
	sql    *target.SQLConn
	dialer *dialer

	schema  string
	charset charset
	asOf    string // follows the name of each table that is extracted
	lastJob string // the action of the last job that this connection started
}

// guard closes the socket if ctx ends. It returns the context for the driver, and a function to call once the driver has answered.
func (c *conn) guard(ctx context.Context) (context.Context, func() bool) {
	return context.WithoutCancel(ctx), context.AfterFunc(ctx, c.dialer.cut)
}

// newConnector gives each connection its own connector. A shared one would use one database's character set for another.
func newConnector(url string, dialer configurations.DialerContext) driver.Connector {
	connector := goora.NewConnector(url).(*goora.OracleConnector)
	connector.Dialer(dialer)
	return connector
}

// Connect implements [target.Dialect].
func (d Dialect) Connect(ctx context.Context, url string, _ target.Session) (target.Conn, error) {
	if d.Connector == nil {
		d.Connector = newConnector
	}
	url, config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	c := &conn{dialer: newDialer(config.ConnectTimeout)}
	if err := c.logIn(ctx, d.Connector(url, c.dialer)); err != nil {
		c.dialer.cut()
		return nil, err
	}
	if err := c.setUp(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// logIn tries again for as long as it finds more silent addresses.
func (c *conn) logIn(ctx context.Context, connector driver.Connector) (err error) {
	ctx, answered := c.guard(ctx)
	defer answered()
	for {
		silent := len(c.dialer.silent)
		c.sql, err = target.OpenSQL(ctx, sql.OpenDB(&safeDriver{Connector: connector, dialer: c.dialer}))
		if slices.Contains(loginCodes, codeOf(err)) {
			return target.LoginError(err)
		} else if err == nil || len(c.dialer.silent) == silent {
			return err
		}
	}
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
	defer c.dialer.cut()
	defer time.AfterFunc(time.Second, c.dialer.cut).Stop() // logging off waits for an answer too
	c.sql.Close()
}
