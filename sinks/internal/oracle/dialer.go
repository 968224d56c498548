package oracle

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync/atomic"
	"time"
)

// A dialer opens the sockets of one connection, and can cut them at any time.
//
// go-ora tries a URL's next address only if a dial fails. So the dialer cuts an address that stays
// silent, and refuses it from then on. The next login then passes over it.
type dialer struct {
	alive context.Context
	cut   func()
	// patience is how long an address may take to send its first byte.
	patience time.Duration
	silent   []string
	// failed means that the latest socket has failed, whatever error the driver makes of that.
	failed atomic.Bool
}

func newDialer(patience time.Duration) *dialer {
	d := &dialer{patience: patience}
	d.alive, d.cut = context.WithCancel(context.Background())
	return d
}

// longestDial is shared among the IP addresses of one name, such as the three of a RAC's SCAN.
const longestDial = 9 * time.Second

var errSilent = errors.New("the server did not answer within the URL's CONNECT TIMEOUT")

// DialContext ignores the driver's context, which never ends.
func (d *dialer) DialContext(_ context.Context, network, address string) (net.Conn, error) {
	d.failed.Store(true)
	if slices.Contains(d.silent, address) {
		return nil, errSilent
	}
	ctx, end := context.WithCancelCause(d.alive)
	s := &socket{dialer: d, address: address, ctx: ctx, timer: time.AfterFunc(d.patience, func() { end(errSilent) })}
	var err error
	if s.Conn, err = (&net.Dialer{Timeout: min(d.patience, longestDial)}).DialContext(ctx, network, address); err != nil {
		s.timer.Stop()
		return nil, s.explain(err)
	}
	context.AfterFunc(ctx, func() { _ = s.Close() })
	d.failed.Store(false)
	return s, nil
}

type socket struct {
	net.Conn
	dialer  *dialer
	address string
	ctx     context.Context // closes the socket when it ends
	timer   *time.Timer     // runs until the first byte
}

func (s *socket) Read(into []byte) (int, error) {
	n, err := s.Conn.Read(into)
	s.timer.Stop()
	return n, s.explain(err)
}

func (s *socket) Write(from []byte) (int, error) {
	n, err := s.Conn.Write(from)
	return n, s.explain(err)
}

func (s *socket) explain(err error) error {
	if err == nil {
		return nil
	}
	s.dialer.failed.Store(true)
	if errors.Is(context.Cause(s.ctx), errSilent) {
		s.dialer.silent = append(s.dialer.silent, s.address)
		return errSilent
	}
	return err
}
