package sinks

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/sinks/broker"
	"sluice/sinks/internal/kafka"
)

// reachKafka puts the network in front of each broker, at whatever address it gives for itself.
func (s *site) reachKafka(brokers []string) {
	var relays sync.Map
	s.direct = must(ParseAddress(broker.Settings{Brokers: brokers}.URL()))
	s.address, s.restart = s.direct, s.network.cutAll
	s.address.dialect = kafka.Dialect{Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		relay, _ := relays.LoadOrStore(address, sync.OnceValue(func() string { return s.network.relay(s.T, address) }))
		return new(net.Dialer).DialContext(ctx, network, relay.(func() string)())
	}}
}

func (s *site) kafkaClient(more ...kgo.Opt) *kgo.Client {
	return must(must(broker.ParseURL(s.direct.url)).Connect(more...))
}

// consume returns what a read-committed consumer gets of a topic now.
func (s *site) consume(topic string) (records []*kgo.Record) {
	client := s.kafkaClient(kgo.KeepControlRecords(), kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{}))
	defer client.Close()
	ends, left := must(kadm.NewClient(client).ListCommittedOffsets(s.Context(), topic)), map[int32]kgo.Offset{}
	for partition, end := range ends[topic] {
		if end.Offset > 0 {
			left[partition] = kgo.NewOffset().AtStart()
		}
	}
	for client.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic: maps.Clone(left)}); len(left) > 0; {
		for r := range client.PollFetches(s.Context()).RecordsAll() {
			if r.Offset+1 >= ends[topic][r.Partition].Offset {
				delete(left, r.Partition)
			}
			if !r.Attrs.IsControl() {
				records = append(records, r)
			}
		}
	}
	return records
}

func headerOf(r *kgo.Record, key string) string {
	if at := slices.IndexFunc(r.Headers, func(h kgo.RecordHeader) bool { return h.Key == key }); at >= 0 {
		return string(r.Headers[at].Value)
	}
	return ""
}

// readTopic returns the table that a consumer would keep. It skips no repeat.
func (s *site) readTopic(query string) (rows []json.RawMessage, ledger map[string]json.RawMessage) {
	rows, ledger = []json.RawMessage{}, map[string]json.RawMessage{}
	var withdrawn []*kgo.Record
	for _, r := range s.consume(s.table.Name) {
		switch load := headerOf(r, "load"); headerOf(r, "kind") {
		case "undo":
			rows = slices.DeleteFunc(rows, func(row json.RawMessage) bool { return strings.Contains(string(row), load) })
		case "withdraw":
			withdrawn = append(withdrawn, r)
		default:
			rows = append(rows, r.Value)
		}
	}
	for _, r := range withdrawn {
		own := fmt.Appendf(nil, `"%s","audit_row":%s,`, headerOf(r, "load"), headerOf(r, "row"))
		at := slices.IndexFunc(rows, func(row json.RawMessage) bool { return bytes.Contains(row, own) })
		if at >= 0 && r.Key != nil && string(r.Key) != headerOf(r, "batch") {
			rows[at] = bytes.Replace(rows[at], []byte(`"audit_ok":true`), []byte(`"audit_ok":false`), 1)
		} else if at >= 0 { // it names no number, so it is an erasure
			rows = slices.Delete(rows, at, at+1)
		}
	}
	if strings.Contains(query, "ledger") || strings.Contains(query, viewSuffix) {
		for _, r := range s.consume(kafka.LedgerTopic) {
			if load, topic, _ := strings.Cut(string(r.Key), " "); topic == s.table.Name {
				ledger[load] = r.Value
			}
		}
	}
	return rows, ledger
}

func TestKafkaGetsEveryTypeAsJSON(t *testing.T) {
	t.Parallel()
	on(t, topics, func(s *site) {
		columns := []column{{"audit_phone", arrow.BinaryTypes.String, `["+8613800138000", null]`}}
		for i, c := range typeCases() {
			columns = append(columns, column{fmt.Sprint(`"`, i), c.kind, "[" + c.value + ",null]"})
		}
		l := s.newLoad(columns...)
		s.load(l)
		records := s.consume(s.table.Name)
		slices.SortFunc(records, func(a, b *kgo.Record) int { return strings.Compare(headerOf(a, "row"), headerOf(b, "row")) })
		want := `{"audit_batch":"b","audit_load":"` + l.ID + `","audit_row":1,"audit_phone":"+8613800138000"`
		for i, value := range []string{
			`" 007\t𠮷😀 "`, "-2147483648", "9223372036854775807", `"18446744073709551615"`, "0.1", "0.30000000000000004", "1.5e+300", `"NaN"`, `"-Inf"`,
			`"-1234567890123456789012345678.0123456789"`, `"0.05"`, "false", `"AP8n"`, `"1969-12-31"`, `"9999-12-31T23:59:59.999999"`, `"1969-12-31T23:59:59.5"`, `"2026-03-29T01:30:00.125Z"`,
		} {
			want += fmt.Sprintf(`,"\"%d":%s`, i, value)
		}
		if r := records[0]; string(r.Value) != want+`,"audit_ok":true}` || string(r.Key) != "+8613800138000" || headerOf(r, "batch")+headerOf(r, "row")+headerOf(r, "kind") != "b1row" {
			s.Errorf("the first is %s: %s, with %q", r.Key, r.Value, r.Headers)
		}
		if r := records[1]; r.Key != nil || strings.Count(string(r.Value), ":null") != len(columns) {
			s.Errorf("the second is %s: %s", r.Key, r.Value)
		}
	})
}

func TestKafkaSetsLongRowsAsideAndTellsEachPartitionOfAnUndo(t *testing.T) {
	t.Parallel()
	on(t, topics, func(s *site) {
		client := s.kafkaClient()
		defer client.Close()
		must(kadm.NewClient(client).CreateTopic(s.Context(), 3, -1, map[string]*string{"max.message.bytes": new("5000")}, s.table.Name))
		l := s.newLoad(ids(600), textColumn("note", 600, func(row int) string {
			return `"` + strings.Repeat("x", map[int]int{7: 5000, 8: 4000, 600: 9000}[row]) + `"`
		}))
		s.load(l)
		if s.wantWhole(l, 2); !strings.Contains(reason(l, 7), "5000 bytes") {
			s.Error(l.Journal)
		}
		s.remove(l)
		s.remove(l)
		var told []int32
		for _, r := range s.consume(s.table.Name) {
			if headerOf(r, "kind") == "undo" {
				told = append(told, r.Partition)
			}
		}
		if slices.Sort(told); !slices.Equal(told, []int32{0, 1, 2}) {
			s.Errorf("the partitions %v were told", told)
		}
	})
}

func TestKafkaIsToldOfOptOutsAndUndosThatItsLedgerKnowsNothingOf(t *testing.T) {
	t.Parallel()
	on(t, topics, func(s *site) {
		amended, a := withAmender(s.newLoad(ids(10)))
		a.add(false, 3)
		s.finish(s.sink().Amend(s.Context(), amended))
		undone := s.newLoad(ids(10))
		s.finish(s.sink().Remove(s.Context(), undone))
		told := map[string]string{}
		for _, r := range s.consume(s.table.Name) {
			told[headerOf(r, "load")] = headerOf(r, "kind") + headerOf(r, "row")
		}
		if want := map[string]string{amended.ID: "withdraw3", undone.ID: "undo"}; !maps.Equal(told, want) {
			s.Errorf("the topic got %v, want %v", told, want)
		}
	})
}
