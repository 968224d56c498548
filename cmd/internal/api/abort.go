package api

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
)

type connectionKey struct{}

func withConnection(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connectionKey{}, conn)
}

// abort ends an answer whose status has been sent. Only a broken connection can then tell the caller that it is incomplete.
// In HTTP/1.0, which some proxies speak by default, closing the connection marks a complete body. So that one is reset.
func (c call) abort() {
	conn := c.Context().Value(connectionKey{})
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	if tcp, ok := conn.(*net.TCPConn); ok && !c.ProtoAtLeast(1, 1) {
		_, _ = tcp.SetLinger(0), tcp.Close()
	}
	panic(http.ErrAbortHandler)
}
