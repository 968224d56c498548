package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"io"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	goora "github.com/sijms/go-ora/v2"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A link carries the service's connections to a server, until it is cut. The test's own connections go round it.
type link struct {
	address string

	mu   sync.Mutex
	cut  bool
	open []net.Conn
}

// newLink has copyReplies pass on what the server sends.
func (w workplace) newLink(server string, copyReplies func(l *link, client, server net.Conn)) *link {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	l := &link{address: listener.Addr().String()}
	w.Cleanup(func() {
		_ = listener.Close()
		l.setCut(true)
	})
	carry := func(client net.Conn) {
		defer client.Close()
		if !l.admit(client) {
			return
		}
		upstream, err := net.Dial("tcp", server)
		if err != nil {
			return
		}
		go func() {
			defer upstream.Close()
			_, _ = io.Copy(upstream, client)
		}()
		copyReplies(l, client, upstream)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go carry(client)
		}
	}()
	return l
}

func (l *link) admit(client net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open = append(l.open, client)
	return !l.cut
}

func (l *link) setCut(cut bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, client := range l.open {
		_ = client.Close()
	}
	l.cut, l.open = cut, nil
}

// copyKafkaReplies puts the link's address in place of the broker's own, to which a client would otherwise go next.
func copyKafkaReplies(l *link, client, broker net.Conn) {
	onWire := func(address string) []byte {
		parsed := netip.MustParseAddrPort(address)
		return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
	}
	for size := uint32(0); binary.Read(broker, binary.BigEndian, &size) == nil; {
		reply := binary.BigEndian.AppendUint32(nil, size)
		reply = append(reply, make([]byte, size)...)
		if _, err := io.ReadFull(broker, reply[4:]); err != nil {
			return
		}
		_, _ = client.Write(bytes.ReplaceAll(reply, onWire(broker.RemoteAddr().String()), onWire(l.address))) // the other direction notices a failure
	}
}

// A remoteTarget is a table or a topic behind a link.
type remoteTarget struct {
	*link
	url, deliver string
	// callable returns the numbers that a dialler would call now, in order.
	callable func() []string
	// stored returns the numbers of all rows. It is nil for a topic, which keeps its records.
	stored func() []string
}

func (w workplace) tableTarget(variable string, open func(url string) *sql.DB) remoteTarget {
	direct := os.Getenv(variable)
	if direct == "" {
		w.Skip("set " + variable)
	}
	db, table, address := open(direct), "o"+strings.ToLower(rand.Text()[:8]), must(url.Parse(direct))
	w.Cleanup(func() { _ = db.Close() })
	l := w.newLink(address.Host, func(_ *link, client, server net.Conn) { _, _ = io.Copy(client, server) })
	address.Host = l.address
	phonesIn := func(name string) (phones []string) {
		rows := must(db.Query("SELECT phone FROM " + name + " ORDER BY phone"))
		defer rows.Close()
		for rows.Next() {
			var phone string
			check(rows.Scan(&phone))
			phones = append(phones, phone)
		}
		check(rows.Err())
		return phones
	}
	return remoteTarget{l, address.String(), "table: " + table, func() []string { return phonesIn(table + "_ready") }, func() []string { return phonesIn(table) }}
}

func (w workplace) postgresTarget() remoteTarget {
	return w.tableTarget("SLUICE_TEST_POSTGRES_URL", func(url string) *sql.DB { return must(sql.Open("pgx", url)) })
}

func (w workplace) seerdbTarget() remoteTarget {
	return w.tableTarget("SLUICE_TEST_SEERDB_URL", func(url string) *sql.DB { return sql.OpenDB(goora.NewConnector(url)) })
}

// topicTarget reads its topic as docs/kafka.md tells a dialler to.
func (w workplace) topicTarget() remoteTarget {
	broker, topic := anyBroker(w.T), "o"+rand.Text()[:8]
	client := must(kgo.NewClient(kgo.SeedBrokers(broker), kgo.ConsumeTopics(topic), kgo.MetadataMinAge(100*time.Millisecond),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(200*time.Millisecond)))
	w.Cleanup(client.Close)
	admin := kadm.NewClient(client)
	must(admin.CreateTopic(w.Context(), 1, -1, nil, topic))
	var next int64
	phones := map[[2]string]string{} // by load and row
	apply := func(record *kgo.Record) {
		next = record.Offset + 1
		header := map[string]string{}
		for _, h := range record.Headers {
			header[h.Key] = string(h.Value)
		}
		switch key := [2]string{header["load"], header["row"]}; header["kind"] {
		case "row":
			var row struct{ Phone string }
			check(json.Unmarshal(record.Value, &row))
			phones[key] = row.Phone
		case "withdraw":
			delete(phones, key)
		case "undo":
			maps.DeleteFunc(phones, func(other [2]string, _ string) bool { return other[0] == key[0] })
		}
	}
	callable := func() []string {
		ctx, cancel := context.WithTimeout(w.Context(), time.Minute)
		defer cancel()
		end, _ := must(admin.ListEndOffsets(ctx, topic)).Lookup(topic, 0)
		for check(end.Err); next < end.Offset; check(ctx.Err()) {
			client.PollFetches(ctx).EachRecord(apply)
		}
		return slices.Sorted(maps.Values(phones))
	}
	l := w.newLink(broker, copyKafkaReplies)
	return remoteTarget{l, "kafka://" + l.address, "topic: " + topic, callable, nil}
}
