package sinks

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
)

// atEachCut cuts connections after more and more bytes, so that a cut falls inside each step's request or reply.
// The story calls heal once it has met the cut, and returns false if it met none.
func (s *site) atEachCut(story func(heal func()) (wasCut bool)) {
	u := must(url.Parse(s.direct.url))
	proxy := toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()), "db", "127.0.0.1:0", u.Host)
	check(proxy.Start())
	defer proxy.Stop()
	u.Host = proxy.Listen
	s.address = must(ParseAddress(u.String()))
	heal := func() { proxy.Toxics.ResetToxics(s.Context()) }
	for _, direction := range []string{"upstream", "downstream"} {
		cuts := 0
		for wasCut := true; wasCut; cuts++ {
			must(proxy.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"type": "limit_data", "stream": %q, "attributes": {"bytes": %d}}`, direction, 1+cuts*199))))
			wasCut = story(heal)
			heal()
		}
		if s.Logf("%d cuts %s", cuts, direction); cuts < 5 {
			s.Error("too few for the story to have been told")
		}
	}
}

// finishAfterCut reports whether the job had to connect again.
func (s *site) finishAfterCut(j *Job, heal func()) (wasCut bool) {
	s.Helper()
	s.until(j, func(p Progress) bool {
		select {
		case <-j.Done():
			return true
		default:
			wasCut = strings.Contains(p.Waiting, "trying again")
			return wasCut
		}
	})
	heal()
	s.finish(j)
	return wasCut
}

func TestALoadThatIsCutInsideAMessage(t *testing.T) {
	t.Parallel()
	on(t, []string{onSeerdb}, func(s *site) {
		s.atEachCut(func(heal func()) bool {
			l := s.newLoad(ids(20))
			defer s.wantWhole(l, 0)
			return s.finishAfterCut(s.sink().Load(s.Context(), l), heal)
		})
	})
}

func TestAnOptOutThatIsCutInsideAMessage(t *testing.T) {
	t.Parallel()
	on(t, []string{onSeerdb}, func(s *site) {
		loaded := s.newList(3)
		s.load(loaded)
		s.atEachCut(func(heal func()) bool {
			s.sql("UPDATE {t} SET audit_ok = 1")
			l := loaded
			l.Address, l.Amendments = s.address, fixedAmendments{{Row: 2, Tags: "dnd"}}
			defer s.want("SELECT audit_row FROM {v} ORDER BY audit_row", "1 3")
			return s.finishAfterCut(s.sink().Amend(s.Context(), l), heal)
		})
	})
}

func TestAnExtractThatIsCutIsWholeOrFails(t *testing.T) {
	t.Parallel()
	on(t, []string{onSeerdb}, func(s *site) {
		const rows = 1100 // more than one fetch
		s.load(s.newLoad(ids(rows)))
		s.atEachCut(func(func()) bool {
			got, err := s.extract(Selection{Table: s.table.Name, Columns: []string{"id"}, Workers: 1})
			if errors.Is(err, ErrBadSelection) || err == nil && len(got.values[0]) != rows {
				s.Fatalf("got the runs %v, and %v", got.runs, err)
			}
			return err != nil
		})
	})
}

func TestAReplyThatIsCutIsWholeOrAbsent(t *testing.T) {
	t.Parallel()
	on(t, []string{onSeerdb}, func(s *site) {
		s.sql("CREATE TABLE {t} (batch_id {text})")
		s.sql("INSERT INTO {t} VALUES ('a')")
		m := Mailbox{Address: s.direct, Ends: s.table.Name, Replies: s.table.Name + "_replies", BatchColumn: "batch_id", Final: []string{"done"}}
		s.Cleanup(func() { s.sql("DROP TABLE " + s.name(m.Replies)) })
		check(m.Reply(s.Context(), "a", []Reply{{Status: "held"}, {Tag: "dnd", Status: "held"}}))
		round := 0
		s.atEachCut(func(func()) bool {
			round++
			m.Address = s.address
			waiting, listErr := m.Announcements(s.Context())
			err := m.Reply(s.Context(), "a", []Reply{{Status: "held", Rows: round}, {Tag: "dnd", Status: "held", Rows: round}})
			for _, err := range []error{listErr, err} {
				if err != nil && !errors.Is(err, ErrUnreachable) {
					s.Fatal(err)
				}
			}
			if listErr == nil && len(waiting) != 1 {
				s.Fatalf("%v are waiting", waiting)
			}
			s.want("SELECT COUNT(*), COUNT(DISTINCT row_count) FROM "+s.name(m.Replies), "2 1")
			return err != nil || listErr != nil
		})
	})
}
