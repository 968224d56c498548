package sinks

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sluice/sinks/broker"
)

func phoneOf(row int) string { return fmt.Sprint("+86", 13800000000+row) }

// newList is a load with audit_phone and audit_tags.
func (s *site) newList(rows int) Load {
	return s.newLoad(ids(rows), textColumn("audit_phone", rows, func(row int) string { return `"` + phoneOf(row) + `"` }),
		textColumn("audit_tags", rows, func(row int) string { return map[bool]string{true: `"recent"`, false: "null"}[row%10 == 0] }))
}

func (s *site) trySearch(q Search) (found []LoadedRow, _ error) {
	err := s.sink().Search(s.Context(), Load{Address: s.address, Table: s.table}, q, func(r LoadedRow) { found = append(found, r) }).Wait()
	slices.SortFunc(found, func(a, b LoadedRow) int { return int(a.Row - b.Row) })
	return found, err
}

func (s *site) search(q Search) []LoadedRow {
	s.Helper()
	found, err := s.trySearch(q)
	if err != nil {
		s.Fatal(err)
	}
	return found
}

func TestASearchFindsTheRowsOfItsLoads(t *testing.T) {
	t.Parallel()
	inEachLayout(t, func(s *site) {
		l, other := s.newList(1500), s.newList(20)
		own := []string{l.ID, NewLoadID()}
		if !s.direct.IsDatabase() {
			if _, err := s.trySearch(Search{Loads: own}); !errors.Is(err, ErrNotSearchable) {
				s.Errorf("got %v", err)
			}
			return
		}
		s.load(l)
		s.load(other)
		want := []LoadedRow{{l.ID, 7, phoneOf(7), "", true}, {l.ID, 1500, phoneOf(1500), "recent", false}}
		phones := []string{phoneOf(7), phoneOf(1500), phoneOf(7), "'); -- ? :1 %s"}
		for _, size := range []int{len(phones), maxListed + 1, 3 * maxListed} {
			for len(phones) < size {
				phones = append(phones, phoneOf(5000+len(phones)))
			}
			if got := s.search(Search{Loads: own, Phones: phones}); !slices.Equal(got, want) {
				s.Errorf("%d phones gave %v", size, got)
			}
			if got := s.search(Search{Loads: own, Phones: phones, NotOK: true}); !slices.Equal(got, want[1:]) {
				s.Errorf("%d phones gave the rows that are not ok as %v", size, got)
			}
		}
		for want, q := range map[int]Search{1520: {Loads: []string{l.ID, other.ID}}, 150: {Loads: own, NotOK: true}, 0: {Loads: own, Phones: []string{}}} {
			if got := len(s.search(q)); got != want {
				s.Errorf("%+v gave %d rows, want %d", q, got, want)
			}
		}
	})
}

func TestASearchFindsHalfALoad(t *testing.T) {
	t.Parallel()
	inEachLayout(t, func(s *site) {
		if !s.direct.IsDatabase() {
			return
		}
		l := s.newList(1000)
		s.stopHalfWay(l)
		if got := s.search(Search{Loads: []string{l.ID}, Phones: []string{phoneOf(1)}}); len(got) != 1 {
			s.Errorf("got %v", got)
		}
	})
}

func TestASearchForANumberThatFillsTheTable(t *testing.T) {
	t.Parallel()
	on(t, []string{onSQLite, onPostgres}, func(s *site) {
		const rows = maxFound + 10
		l := s.newLoad(textColumn("audit_phone", rows, func(int) string { return `"1"` }))
		s.load(l)
		if got := len(s.search(Search{Loads: []string{l.ID}, Phones: []string{"1"}})); got != rows {
			s.Errorf("got %d rows", got)
		}
	})
}

func TestASearchSurvivesACutAtEachMessage(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		first, second := s.newList(700), s.newList(2000)
		s.load(first)
		s.load(second)
		s.atEachMessage(1, func(lose func(bool, func())) {
			lose(false, nil)
			seen := map[LoadedRow]bool{}
			for _, row := range s.search(Search{Loads: []string{first.ID, second.ID}}) {
				seen[row] = true
			}
			if len(seen) != 2700 {
				s.Fatalf("got %d rows", len(seen))
			}
		})
	})
}

func TestASearchKeepsToThePaceAndWaitsBehindNoLoad(t *testing.T) {
	t.Parallel()
	on(t, []string{onSQLite}, func(s *site) {
		l := s.newList(1000)
		s.load(l)
		s.settings.Workers = 1
		sink, found := New(s.settings, Controls{Paused: true}, time.Now), 0
		long := sink.Load(s.Context(), s.newList(5000))
		j := sink.Search(s.Context(), l, Search{Loads: []string{l.ID}}, func(LoadedRow) { found++ })
		s.until(j, waitingFor("paused"))
		start := time.Now()
		sink.Control(Controls{RowsPerSecond: new(200)})
		s.finish(j)
		if took := time.Since(start); found != 1000 || took < 5*time.Second || long.Progress().Loaded == 5000 {
			s.Errorf("it found %d rows in %v, beside a load at %+v", found, took, long.Progress())
		}
		s.finish(long)
	})
}

func TestASearchNeedsAuditPhoneAndCreatesNothing(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		l := s.newLoad(ids(5))
		if got := s.search(Search{Loads: []string{l.ID}}); len(got) > 0 {
			s.Errorf("got %v", got)
		}
		if _, err := os.Stat(s.direct.File()); err == nil {
			s.Error("the database's file was created")
		}
		s.load(l)
		if _, err := s.trySearch(Search{Loads: []string{l.ID}}); !errors.Is(err, ErrNotSearchable) {
			s.Errorf("got %v", err)
		}
	})
}

func TestLoadsListsATablesLedger(t *testing.T) {
	t.Parallel()
	on(t, everywhere, func(s *site) {
		s.load(s.newLoad(ids(1)))
		s.newTable()
		kept, removed := s.newLoad(ids(20)), s.newLoad(ids(5))
		if got := must(Loads(s.Context(), s.settings, kept)); len(got) > 0 {
			s.Errorf("at first it has %v", got)
		}
		s.load(kept)
		s.load(removed)
		if p := s.finish(s.sink().Remove(s.Context(), removed)); !p.Hidden {
			s.Errorf("the removal ended at %+v", p)
		}
		got := must(Loads(s.Context(), s.settings, kept))
		changed := got[kept.ID].Changed
		if len(got) != 2 || got[kept.ID] != (LedgerEntry{"b", false, 20, changed}) || !got[removed.ID].Withdrawn {
			s.Errorf("got %v", got)
		}
		now := must(os.Stat(s.TempDir())).ModTime() // the test's own clock may be simulated
		if now.Sub(changed).Abs() > 10*time.Minute {
			s.Errorf("it changed at %v, and now is %v", changed, now)
		}
	})
}

func TestLoadsCreatesNothingAndSaysThatATargetIsDown(t *testing.T) {
	t.Parallel()
	on(t, []string{onSQLite, onFolder, onKfake}, func(s *site) {
		if got := must(Loads(s.Context(), s.settings, s.newLoad(ids(1)))); len(got) > 0 {
			s.Errorf("got %v", got)
		}
		if _, err := os.Stat(s.direct.File()); err == nil {
			s.Error("the file or the folder was created")
		}
		if s.direct.IsKafka() {
			client := s.kafkaClient()
			defer client.Close()
			if all := must(kadm.NewClient(client).ListTopics(s.Context())); len(all) > 0 {
				s.Errorf("it created %v", all.Names())
			}
		}
	})
	on(t, []string{onSQLite, onFakeOracle}, func(s *site) {
		l := s.newLoad(ids(1))
		s.load(l)
		s.network.breakAt(1, false, nil)
		if _, err := Loads(s.Context(), s.settings, l); !errors.Is(err, ErrUnreachable) {
			s.Errorf("got %v", err)
		}
	})
}

// refuseSASL answers a login as a real broker answers a wrong password. By itself, kfake only closes the connection.
func refuseSASL(cluster *kfake.Cluster) {
	cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		response.ErrorCode = kerr.SaslAuthenticationFailed.Code
		return response, nil, true
	})
}

func TestARefusedLoginIsToldApart(t *testing.T) {
	t.Parallel()
	on(t, []string{onPostgres, onFakeOracle, onKfake}, func(s *site) {
		switch s.kind {
		case onPostgres:
			u := must(url.Parse(s.direct.url))
			u.User = url.User("nobody_of_that_name")
			s.address = must(ParseAddress(u.String()))
		case onFakeOracle:
			s.fake.refuseLogin = ora(28001)
			defer func() { s.fake.refuseLogin = nil }()
		case onKfake:
			cluster := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.EnableSASL(), kfake.Superuser("PLAIN", "user", "right")))
			defer cluster.Close()
			refuseSASL(cluster)
			s.address = must(ParseAddress(broker.Settings{Brokers: cluster.ListenAddrs(), SASL: &broker.SASL{Mechanism: "plain", User: "user", Password: "wrong"}}.URL()))
		}
		l := s.newLoad(ids(1))
		_, listing := Loads(s.Context(), s.settings, l)
		for _, err := range []error{listing, Preflight(s.Context(), s.settings, l, true), s.sink().Load(s.Context(), l).Wait()} {
			if !errors.Is(err, ErrLogin) || errors.Is(err, ErrUnreachable) {
				s.Errorf("got %v", err)
			}
		}
	})
}

func TestARestoredRowIsOKAgain(t *testing.T) {
	t.Parallel()
	inEachLayout(t, func(s *site) {
		l, a := withAmender(s.newList(9))
		s.load(l)
		a.add(false, 1, 2, 3)
		s.finish(s.sink().Amend(s.Context(), l))
		a.all = append(a.all, Amendment{Row: 1, Restored: true}, Amendment{Row: 2, Restored: true, Tags: "note"}, Amendment{Row: 3, Restored: true})
		a.add(false, 3)
		s.finish(s.sink().Amend(s.Context(), l))
		want := "1 2 4"
		if s.direct.IsKafka() {
			want = "4"
		}
		s.want("SELECT audit_row FROM {v} WHERE audit_row < 5 ORDER BY audit_row", want)
		if s.direct.IsDatabase() {
			s.want("SELECT audit_row, audit_tags FROM {t} WHERE audit_tags IS NOT NULL ORDER BY audit_row", "2 note 3 dnd")
		}
	})
}
