package blob

import (
	"context"
	"net"
	"time"
)

// stallTime is how long a connection may be silent. Without it, a frozen server would hold a call that has no deadline for ever.
const stallTime = 30 * time.Second

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return stallConn{conn}, nil
}

// stallConn moves both deadlines at each call, since the read of a reply may wait all through a long upload.
type stallConn struct{ net.Conn }

func (c stallConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTime)) // it fails only when Read does
	return c.Conn.Read(p)
}

func (c stallConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTime))
	return c.Conn.Write(p)
}
