package sinks

import (
	"context"
	"errors"
	"net"
	"sync"
	"testing"

	"sluice/sinks/internal/target"
)

// A network counts the messages that cross it, requests and replies alike, and can lose any one of them.
type network struct {
	mu       sync.Mutex
	messages int
	lose     int
	silently bool
	onLoss   func()
	links    []*link
}

// A link is one connection. Once it has lost a message, it carries no more.
type link struct {
	lost, silent bool
	cut          func()
}

// breakAt has the nth message from now get lost: with a cut connection, or in silence.
func (n *network) breakAt(message int, silently bool, onLoss func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.messages, n.lose, n.silently, n.onLoss = 0, message, silently, onLoss
}

// count returns the number of messages since breakAt.
func (n *network) count() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.messages
}

func (n *network) broke() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.messages >= n.lose
}

func (n *network) newLink(cut func()) *link {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.links = append(n.links, &link{cut: cut})
	return n.links[len(n.links)-1]
}

func (n *network) carries(l *link) (arrives, silent bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if l.lost {
		return false, l.silent
	}
	if n.messages++; n.messages == n.lose {
		if l.lost, l.silent = true, n.silently; n.onLoss != nil {
			n.onLoss()
		}
	}
	return !l.lost, l.silent
}

func (n *network) cutAll() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, l := range n.links {
		l.lost = true
		l.cut()
	}
}

// relay returns a loopback address that leads to a server. After a silent loss
// the server is not told that the client has gone, so its transaction stays open.
func (n *network) relay(t *testing.T, server string) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() {
		check(listener.Close())
		n.cutAll()
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", server)
			if err != nil {
				_ = near.Close()
				continue
			}
			l := n.newLink(func() { _, _ = near.Close(), far.Close() })
			go n.pump(l, near, far)
			go n.pump(l, far, near)
		}
	}()
	return listener.Addr().String()
}

func (n *network) pump(l *link, from, to net.Conn) {
	for buffer := make([]byte, 64<<10); ; {
		size, err := from.Read(buffer)
		switch arrives, silent := n.carries(l); {
		case silent && err != nil:
			return
		case silent:
		case !arrives || err != nil:
			l.cut()
			return
		default:
			_, _ = to.Write(buffer[:size])
		}
	}
}

// A flakyDialect puts a network in front of a database that has none.
type flakyDialect struct {
	target.Dialect
	network *network
}

type flakyConn struct {
	target.Conn
	network *network
	link    *link
}

func (d flakyDialect) Connect(ctx context.Context, url string, session target.Session) (target.Conn, error) {
	conn, err := d.Dialect.Connect(ctx, url, session)
	return flakyConn{conn, d.network, d.network.newLink(func() {})}, err
}

func (c flakyConn) message(ctx context.Context) error {
	arrives, silent := c.network.carries(c.link)
	if arrives {
		return nil
	} else if silent {
		<-ctx.Done()
	}
	return target.Errorf(target.Transient, "the connection is lost")
}

func across[T any](ctx context.Context, c flakyConn, call func() (T, error)) (answer T, err error) {
	if err := c.message(ctx); err != nil {
		return answer, err
	}
	answer, err = call()
	if lost := c.message(ctx); lost != nil {
		return answer, lost
	}
	return answer, err
}

func (c flakyConn) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	return across(ctx, c, func() (int64, error) { return c.Conn.Exec(ctx, statement, args...) })
}

func (c flakyConn) Query(ctx context.Context, statement string, args ...any) ([][]string, error) {
	return across(ctx, c, func() ([][]string, error) { return c.Conn.Query(ctx, statement, args...) })
}

func (c flakyConn) Insert(ctx context.Context, into target.Name, columns []target.Column, rows []target.Row) (int64, error) {
	return across(ctx, c, func() (int64, error) { return c.Conn.Insert(ctx, into, columns, rows) })
}

func (c flakyConn) Transact(ctx context.Context, work func() error) error {
	err := c.Conn.Transact(ctx, func() error {
		if err := work(); err != nil {
			return err
		}
		return c.message(ctx) // the request to commit
	})
	return errors.Join(c.message(ctx), err)
}
