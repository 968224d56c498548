package blob

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"

	"github.com/colinmarc/hdfs/v2"
)

const mostIdleClients = 4

// hdfsPool lends each call a client of its own. The library takes no context,
// so the only way to stop a call is to close its client's connections.
type hdfsPool struct {
	options hdfs.ClientOptions

	mu     sync.Mutex
	idle   []hdfsClient
	first  int // the name node that a new client tries first
	closed bool
}

type hdfsClient struct {
	*hdfs.Client
	first      int
	disconnect context.CancelFunc
}

func (c hdfsClient) close() {
	c.disconnect()
	if c.Client != nil {
		c.Close()
	}
}

func (p *hdfsPool) use(ctx context.Context, work func(*hdfs.Client) error) error {
	client, release, err := p.take(ctx)
	if err != nil {
		return err
	}
	err = work(client)
	release(err)
	return err
}

// take returns a client that fails when ctx ends. Call release once, with the error that the work ended in.
func (p *hdfsPool) take(ctx context.Context) (_ *hdfs.Client, release func(error), err error) {
	p.mu.Lock()
	client := hdfsClient{first: p.first}
	if last := len(p.idle) - 1; last >= 0 {
		client, p.idle = p.idle[last], p.idle[:last]
	}
	p.mu.Unlock()

	var life context.Context
	if client.Client == nil {
		life, client.disconnect = context.WithCancel(context.Background())
	}
	stop := context.AfterFunc(ctx, client.disconnect)
	release = func(err error) { p.giveBack(client, stop() && (err == nil || errors.Is(err, errAbsent))) }
	if client.Client == nil {
		if client.Client, err = p.connect(life, client.first); err != nil {
			release(err)
			return nil, nil, err
		}
	}
	return client.Client, release, nil
}

func (p *hdfsPool) giveBack(client hdfsClient, sound bool) {
	var unwanted []hdfsClient
	p.mu.Lock()
	switch {
	case !sound:
		// The idle clients would fail in the same way. A frozen name node still accepts connections, so start with another.
		unwanted = append([]hdfsClient{client}, p.idle...)
		p.idle = nil
		p.first = (client.first + 1) % len(p.options.Addresses)
	case p.closed || len(p.idle) == mostIdleClients:
		unwanted = append(unwanted, client)
	default:
		p.idle = append(p.idle, client)
	}
	p.mu.Unlock()
	for _, client := range unwanted {
		client.close()
	}
}

// connect returns a client whose connections are closed when life ends.
func (p *hdfsPool) connect(life context.Context, first int) (_ *hdfs.Client, err error) {
	options := p.options
	options.Addresses = slices.Concat(options.Addresses[first:], options.Addresses[:first])
	options.NamenodeDialFunc = func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(life, network, address)
		if err != nil {
			return nil, err
		}
		return boundConn{conn, context.AfterFunc(life, func() { conn.Close() })}, nil
	}
	options.DatanodeDialFunc = options.NamenodeDialFunc
	if options.KerberosClient != nil {
		// The ticket is read each time, since kinit renews it while we run.
		if options.KerberosClient, err = kerberosLogin(); err != nil {
			return nil, final(err)
		}
	}
	return hdfs.NewClient(options)
}

func (p *hdfsPool) close() {
	p.mu.Lock()
	idle := p.idle
	p.idle, p.closed = nil, true
	p.mu.Unlock()
	for _, client := range idle {
		client.close()
	}
}

// boundConn is a connection that a context will close, unless it is closed before.
type boundConn struct {
	net.Conn
	unbind func() bool
}

func (c boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}
