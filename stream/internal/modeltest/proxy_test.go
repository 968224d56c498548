package modeltest

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"sync"
)

// A proxy stands between the engine and a server, on loopback. While it is blocked, it cuts every connection.
type proxy struct {
	listener net.Listener
	server   string
	kafka    bool

	mu       sync.Mutex
	open     map[net.Conn]bool
	blocks   int
	messages int // if it is positive, the connections are cut at that message from now
}

func newProxy(server string, kafka bool) *proxy {
	p := &proxy{listener: must(net.Listen("tcp", "127.0.0.1:0")), server: server, kafka: kafka, open: map[net.Conn]bool{}}
	go func() {
		for {
			client, err := p.listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	return p
}

func (p *proxy) address() string { return p.listener.Addr().String() }

func (p *proxy) serve(client net.Conn) {
	defer p.drop(client)
	if !p.admit(client) {
		return
	}
	server, err := net.Dial("tcp", p.server)
	if err != nil {
		return
	}
	defer p.drop(server)
	if !p.admit(server) {
		return
	}
	go func() {
		defer p.drop(server)
		p.forward(server, client)
	}()
	p.forward(client, server)
}

func (p *proxy) admit(conn net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open[conn] = true
	return p.blocks == 0
}

func (p *proxy) drop(conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.open, conn)
	_ = conn.Close()
}

func (p *proxy) forward(to, from net.Conn) {
	buffer := make([]byte, 4096)
	for {
		message, err := p.read(from, buffer)
		if err != nil {
			return
		}
		p.mu.Lock()
		if p.messages--; p.messages == 0 {
			p.cutLocked()
		}
		p.mu.Unlock()
		if _, err := to.Write(message); err != nil {
			return
		}
	}
}

// read returns the next message. A Kafka broker tells its clients its own address, so read puts the proxy's in its place.
func (p *proxy) read(from net.Conn, buffer []byte) ([]byte, error) {
	if !p.kafka {
		n, err := from.Read(buffer)
		return buffer[:n], err
	}
	if _, err := io.ReadFull(from, buffer[:4]); err != nil {
		return nil, err
	}
	message := make([]byte, 4+binary.BigEndian.Uint32(buffer))
	copy(message, buffer[:4])
	_, err := io.ReadFull(from, message[4:])
	return bytes.ReplaceAll(message, kafkaAddress(p.server), kafkaAddress(p.address())), err
}

func kafkaAddress(address string) []byte {
	parsed := netip.MustParseAddrPort(address)
	return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
}

// cutAt loses a later request or reply, and cuts the connections that are open then.
func (p *proxy) cutAt(message int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.messages = message
}

func (p *proxy) cutLocked() {
	for conn := range p.open {
		_ = conn.Close()
	}
}

func (p *proxy) block() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.blocks++
	p.cutLocked()
}

func (p *proxy) unblock() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.blocks--
}

func (p *proxy) close() {
	_ = p.listener.Close()
	p.block()
}
