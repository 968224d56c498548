package service

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/cmd/internal/config"
	"sluice/state"
	"sluice/stream"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A site is a broker, a store and the folders of some nodes, which all run in this process.
type site struct {
	*testing.T
	folder, broker, store string
	kafka                 *kgo.Client
	// more is added to each configuration, and topics are those that the leader reads.
	more, topics string
	users        string // the path of http.users, if any
}

const (
	token     = "the-operators-token"
	readToken = "the-read-only-token"
)

func newSite(t *testing.T) *site {
	t.Parallel()
	broker := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.DefaultNumPartitions(1), kfake.GroupMinSessionTimeout(time.Second)))
	t.Cleanup(broker.Close)
	s := &site{T: t, folder: t.TempDir(), broker: broker.ListenAddrs()[0]}
	s.store = s.path("store")
	check(os.Mkdir(s.store, 0o777))
	s.kafka = must(kgo.NewClient(kgo.SeedBrokers(s.broker), kgo.MetadataMinAge(50*time.Millisecond)))
	t.Cleanup(s.kafka.Close)
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.folder, name) }

func (s *site) admin() *kadm.Client { return kadm.NewClient(s.kafka) }

func (s *site) logStart() int64 {
	return must(s.admin().ListStartOffsets(s.Context(), "survey.changelog"))["survey.changelog"][0].Offset
}

func (s *site) eventually(what string, reached func() bool) {
	s.Helper()
	for start := time.Now(); !reached(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			s.Fatal("never " + what)
		}
	}
}

type node struct {
	*site
	*Service
	name string
	stop func()
}

func (s *site) config(name, cluster string) (config.Config, error) {
	text := fmt.Sprintf("state: %s\nhttp: {listen: '127.0.0.1:0', token: %s, read_token: %s, users: %q}\nkafka: {brokers: [%q], topics: [%s]}\ndefaults: {phone: {country: CN}}\n%s\n%s",
		name, token, readToken, s.users, s.broker, s.topics, cluster, s.more)
	check(os.WriteFile(s.path(name+".yaml"), []byte(text), 0o666))
	return config.Load(s.path(name + ".yaml"))
}

func (s *site) try(name, cluster string) (*node, error) {
	c, err := s.config(name, cluster)
	if err != nil {
		return nil, err
	}
	store := must(state.Open(c.State, state.Options{Node: cluster != ""}))
	service, err := Start(s.Context(), store, Options{Config: c, Now: time.Now})
	if err != nil {
		check(store.Close())
		return nil, err
	}
	n := &node{s, service, name, sync.OnceFunc(func() {
		service.Stop(time.Second)
		check(store.Close())
	})}
	s.Cleanup(n.stop)
	return n, nil
}

func (s *site) section(node, roles string) string {
	return fmt.Sprintf("cluster: {name: survey, store: %q, node: %s, roles: [%s], session_timeout: 4s}", s.store, node, roles)
}

// alone starts a service without a cluster.
func (s *site) alone(name string) *node { return must(s.try(name, "")) }

// launch starts a node, and does not wait for it.
func (s *site) launch(name, roles string) *node { return must(s.try(name, s.section(name, roles))) }

// join returns a node once it has caught up, and knows the leader.
func (s *site) join(name, roles string) *node {
	s.Helper()
	n := s.launch(name, roles)
	s.eventually("started "+name, func() bool {
		select {
		case err := <-n.failed:
			s.Fatal(err)
		default:
		}
		return n.Ready() && n.statusOf(name).Live && n.statusOf(name).Problem == ""
	})
	return n
}

// found starts node a on a state that has one opt-out, and the numbers 0 to 9 as batch "old".
func (s *site) found(roles string) *node {
	a := s.alone("a")
	a.optOut(1000)
	a.submit("old", 0, 10)
	a.awaitDone("old")
	a.stop()
	return s.join("a", roles)
}

func (n *node) statusOf(name string) stream.NodeStatus {
	for _, other := range n.Node().Status().Nodes {
		if other.Node == name {
			return other
		}
	}
	return stream.NodeStatus{}
}

// wantFailure waits for the error that stops the node.
func (n *node) wantFailure(text string) {
	n.Helper()
	select {
	case err := <-n.failed:
		if !strings.Contains(err.Error(), text) {
			n.Errorf("node %s stopped with %q, want %q", n.name, err, text)
		}
	case <-time.After(time.Minute):
		n.Fatalf("node %s did not stop with %q: %+v", n.name, text, n.Node().Status())
	}
	n.stop()
}

// send makes one call, such as "GET /v1/status". Headers come in pairs.
func (n *node) send(call, body string, headers ...string) (status int, answer []byte) {
	method, path, _ := strings.Cut(call, " ")
	request := must(http.NewRequest(method, "http://"+n.Listen()+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	check(err)
	defer response.Body.Close()
	return response.StatusCode, must(io.ReadAll(response.Body))
}

// want repeats a call while it gets a 503, and then checks the answer's status and a part of its body.
func (n *node) want(status int, text, call, body string, headers ...string) (answer []byte) {
	n.Helper()
	var got int
	n.eventually("answered "+call, func() bool {
		got, answer = n.send(call, body, headers...)
		return got != http.StatusServiceUnavailable || got == status
	})
	if got != status || !bytes.Contains(answer, []byte(text)) {
		n.Fatalf("%s gave %d %.1000s, want %d %s", call, got, answer, status, text)
	}
	return answer
}

func ask[Answer any](n *node, call, body string) (answer Answer) {
	n.Helper()
	check(json.Unmarshal(n.want(http.StatusOK, "", call, body), &answer))
	return answer
}

func phone(i int) string { return fmt.Sprintf("138%08d", i) }

func list(from, to int) string {
	text := []byte("phone,name\n")
	for i := from; i < to; i++ {
		text = fmt.Appendf(text, "%s,person%d\n", phone(i), i)
	}
	return string(text)
}

func (n *node) submit(batch string, from, to int) stream.Receipt {
	n.Helper()
	return ask[stream.Receipt](n, "POST /v1/batches?name=list.csv&batch="+batch, list(from, to))
}

// wantOK submits the first numbers as a batch, and checks how many of its rows are released.
func (n *node) wantOK(ok int, batch string, rows int) {
	n.Helper()
	if r := n.submit(batch, 0, rows); r.OK != ok {
		n.Errorf("batch %s released %d with the tags %v, want %d", batch, r.OK, r.Tags, ok)
	}
}

func (n *node) optOut(i int) {
	n.Helper()
	n.want(http.StatusOK, "", "POST /v1/dnd/add", fmt.Sprintf(`{"numbers": [%q]}`, phone(i)))
}

func (n *node) erase(i int) stream.Erasure {
	n.Helper()
	return ask[stream.Erasure](n, "POST /v1/erase", fmt.Sprintf(`{"number": %q}`, phone(i)))
}

func (n *node) receipt(batch string) stream.Receipt {
	n.Helper()
	return ask[stream.Receipt](n, "GET /v1/batches/"+batch, "")
}

func (n *node) awaitDone(batch string) (r stream.Receipt) {
	n.Helper()
	n.eventually("delivered "+batch, func() bool {
		r = n.receipt(batch)
		return r.Status == stream.StatusDone
	})
	return r
}

// pending returns the places that a change has not reached.
func (n *node) pending() (places []string) {
	for _, c := range ask[struct {
		Changes []stream.PendingChange `json:"pending_changes"`
	}](n, "GET /v1/status", "").Changes {
		places = append(places, c.Table)
	}
	return places
}

func (n *node) awaitPending(places ...string) {
	n.Helper()
	for start := time.Now(); !slices.Equal(n.pending(), places); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			n.Fatalf("%q are pending, want %q", n.pending(), places)
		}
	}
}

// files returns the contents of the files below a folder whose names have a suffix.
func files(folder, suffix string) map[string][]byte {
	found := map[string][]byte{}
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error { // files come and go meanwhile
		if err == nil && entry.Type().IsRegular() && strings.HasSuffix(path, suffix) {
			found[path], _ = os.ReadFile(path)
		}
		return nil
	})
	return found
}
