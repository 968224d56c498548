package main

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

var (
	faults    = flag.Int("faults", 6, "how many kills TestFaults makes")
	faultSeed = flag.Uint64("fault-seed", 1, "the seed of their order and their times")
	realParts = flag.Bool("real-faults", false, "have TestFaults kill the PostgreSQL and the Kafka of the SLUICE_TEST variables, which nothing else may be using")
)

// kfakeMain is a broker that can be killed: kfake PORT FOLDER.
func kfakeMain() {
	must(kfake.NewCluster(kfake.Ports(must(strconv.Atoi(os.Args[1]))), kfake.DefaultNumPartitions(2), kfake.DataDir(os.Args[2]), kfake.SyncWrites()))
	select {}
}

// parts are what the service depends on, and what kills each and starts it again.
type parts struct {
	broker, database, driver, source string
	restarts                         map[string]func()
	// unacknowledged is held while rows are on their way to the broker.
	//
	// A producer sends a record again if a kill loses its acknowledgement. Kafka recognizes the repeat from its log, but kfake
	// saves the producers' sequence numbers only at a clean shutdown, and would store the row twice. So kfake is killed
	// between two sends of rows. A kill may still hit any other request, and a real broker is killed at any time.
	unacknowledged *sync.Mutex
}

func (w workplace) startParts() parts {
	if *realParts {
		shell := func(variable string) func() {
			return func() {
				if output, err := exec.Command("sh", "-c", "set -u; eval \"$"+variable+"\"").CombinedOutput(); err != nil {
					w.Fatalf("%s: %v: %s", variable, err, output)
				}
			}
		}
		url := os.Getenv("SLUICE_TEST_POSTGRES_URL")
		return parts{os.Getenv("SLUICE_TEST_KAFKA_BROKERS"), url, "pgx", url, map[string]func(){"broker": shell("SLUICE_TEST_KAFKA_RESTART"), "database": shell("SLUICE_TEST_POSTGRES_RESTART")}, new(sync.Mutex)}
	}
	address := freeAddress()
	_, port, _ := net.SplitHostPort(address)
	var broker *exec.Cmd
	kill := func() { _, _ = broker.Process.Kill(), broker.Wait() }
	start := func() {
		broker = exec.Command("kfake", port, w.path("broker"))
		check(broker.Start())
	}
	start()
	w.Cleanup(kill)
	var unacknowledged sync.Mutex
	restart := func() {
		unacknowledged.Lock()
		defer unacknowledged.Unlock()
		kill()
		start()
	}
	return parts{address, "sqlite:crm.db", "sqlite", w.path("crm.db") + "?_pragma=busy_timeout(10000)", map[string]func(){"broker": restart}, &unacknowledged}
}

// A flow sends rows that each have an id of their own, and numbers that often repeat.
type flow struct {
	workplace
	topic  string
	client *kgo.Client
	parts  parts
	mu     sync.Mutex
	rows   int
}

const firstPeople = 20_000 // the rows before a number repeats

func (f *flow) nextRows(count int, format string) (rows []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for ; count > 0; count, f.rows = count-1, f.rows+1 {
		rows = append(rows, fmt.Sprintf(format, f.rows, 13800000000+(f.rows*7919)%(firstPeople*(1+f.rows/60_000))))
	}
	return rows
}

func (f *flow) file(name string, rows int) {
	f.write(name, "id,phone,padding\n"+strings.Join(f.nextRows(rows, "%d,%d,"+strings.Repeat("x", 600)+"\n"), ""))
}

// push tries until it has been told that Kafka has all.
func (f *flow) push(n int) {
	f.file("pushed.csv", 2000)
	for f.command("push", "pushed.csv", "--batch", fmt.Sprint("pushed-", n)).Run() != nil && f.Context().Err() == nil {
		time.Sleep(100 * time.Millisecond)
	}
}

func (f *flow) drop(n int) {
	name := fmt.Sprintf("inbox/nps/%d.csv", n)
	f.file(name, 300)
	f.write(name+".done", "rows=300")
}

// produce names every other batch. The client itself tries again, and repeats nothing.
func (f *flow) produce(n int) {
	var records []*kgo.Record
	var headers []kgo.RecordHeader
	if n%2 == 0 {
		headers = []kgo.RecordHeader{{Key: "batch", Value: fmt.Append(nil, "rows-", n)}}
	}
	for _, row := range f.nextRows(200, `{"id": %d, "phone": %d}`) {
		records = append(records, &kgo.Record{Topic: f.topic, Key: fmt.Append(nil, n), Value: []byte(row), Headers: headers})
	}
	if headers != nil {
		headers = append(headers[:1:1], kgo.RecordHeader{Key: "kind", Value: []byte("end")}, kgo.RecordHeader{Key: "rows", Value: []byte("200")})
		records = append(records, &kgo.Record{Topic: f.topic, Key: fmt.Append(nil, n), Headers: headers})
	}
	f.parts.unacknowledged.Lock()
	defer f.parts.unacknowledged.Unlock()
	if err := f.client.ProduceSync(f.Context(), records...).FirstErr(); err != nil {
		f.Error(err)
	}
}

func TestFaults(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	p := w.startParts()
	topic := w.useKafka(p.broker, fmt.Sprintf(`inbox: {folder: inbox}
sinks: {crm: {url: %q, rows_per_second: 20000, serial_above: 1000}}
profiles: {nps: {deliver: {sink: crm, table: TOPIC, rows: all}}}`, p.database))
	s := w.serve()
	s.awaitLog("consuming")
	f := &flow{workplace: w, topic: topic, parts: p, client: must(kgo.NewClient(kgo.SeedBrokers(p.broker), kgo.UnknownTopicRetries(-1), kgo.MetadataMinAge(200*time.Millisecond)))}
	defer f.client.Close()
	f.push(0) // which gives the table all its columns
	s.awaitLog("msg=delivery")

	flowing, stop := context.WithCancel(t.Context())
	var senders sync.WaitGroup
	defer senders.Wait()
	defer stop()
	for _, send := range []func(int){f.push, f.drop, f.produce} {
		senders.Go(func() {
			for n := 1; flowing.Err() == nil; n++ {
				send(n)
				time.Sleep(200 * time.Millisecond)
			}
		})
	}
	p.restarts["service"] = func() { s.kill(); s = w.launch() }
	random, victims := rand.New(rand.NewPCG(*faultSeed, 0)), []string{"service", "broker", "service", "database", "service", "service"}
	for kill := range *faults {
		if kill%len(victims) == 0 {
			random.Shuffle(len(victims), func(i, j int) { victims[i], victims[j] = victims[j], victims[i] })
		}
		time.Sleep(time.Duration(random.IntN(2000)) * time.Millisecond)
		if restart := p.restarts[victims[kill%len(victims)]]; restart != nil {
			restart()
		}
	}
	w.eventually("sent a number twice", func() bool { // a slow machine has not yet
		f.mu.Lock()
		defer f.mu.Unlock()
		return f.rows > firstPeople
	})
	stop()
	senders.Wait()

	db := must(sql.Open(p.driver, p.source))
	defer db.Close()
	var rows, distinct, released, people, contacted int
	count := func() {
		_ = db.QueryRow(fmt.Sprintf(`SELECT count(*), count(DISTINCT id), count(CASE WHEN audit_ok THEN 1 END), count(DISTINCT audit_phone),
			count(DISTINCT CASE WHEN audit_ok THEN audit_phone END) FROM %q`, topic)).Scan(&rows, &distinct, &released, &people, &contacted)
	}
	defer func() {
		t.Logf("of %d rows, the table has %d, with %d ids; %d people were released %d times", f.rows, rows, distinct, contacted, released)
	}()
	w.eventually("delivered", func() bool {
		time.Sleep(200 * time.Millisecond)
		count()
		return distinct >= f.rows && !strings.Contains(w.sluice("batch", "list"), "delivering") && !strings.Contains(w.sluice("status"), "WAITS")
	})
	if count(); rows != f.rows || distinct != f.rows || released != people || contacted != people || people == rows {
		t.Errorf("a row or a call is repeated or lost, or no number came twice: there are %d people", people)
	}
}
