package service

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"golang.org/x/crypto/bcrypt"

	"sluice/cmd/internal/api"
	"sluice/cmd/internal/users"
	"sluice/stream"
)

const password = "a long password"

func bearer(token string) []string { return []string{"Authorization", "Bearer " + token} }

// addUser returns the header with the user's token.
func (s *site) addUser(name string, role users.Role, sender string) []string {
	u := users.User{Name: name, Role: role, Sender: sender, PasswordHash: string(must(bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)))}
	header := bearer(u.NewToken())
	s.users = s.path("users.yaml")
	check(users.Update(s.users, func(l *users.List) error {
		l.Users = append(l.Users, u)
		return nil
	}))
	return header
}

func (s *site) removeUser(name string) {
	check(users.Update(s.users, func(l *users.List) error {
		l.Users = slices.DeleteFunc(l.Users, func(u users.User) bool { return u.Name == name })
		return nil
	}))
}

func proof(name string) string {
	return fmt.Sprintf(`{"name": %q, "password": %q}`, name, password)
}

// signIn returns the header with the session.
func (n *node) signIn(body string) []string {
	n.Helper()
	return bearer(ask[struct{ Session string }](n, "POST /v1/session", body).Session)
}

// link returns a call that needs no header.
func (n *node) link(address string, as []string) string {
	n.Helper()
	var answer struct{ Ticket string }
	check(json.Unmarshal(n.want(http.StatusOK, "", "POST /v1/session/ticket", fmt.Sprintf(`{"address": %q}`, address), as...), &answer))
	return "GET " + address + "&ticket=" + answer.Ticket
}

// eachOperation visits each route of the served OpenAPI file, with the names of its security schemes. Those are nil if it is for anyone.
func (n *node) eachOperation(visit func(pattern string, schemes []string)) {
	doc := must(openapi3.NewLoader().LoadFromData(n.want(http.StatusOK, "", "GET /openapi.yaml", "")))
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			security := doc.Security
			if operation.Security != nil {
				security = *operation.Security
			}
			var schemes []string
			for _, requirement := range security {
				for scheme := range requirement {
					schemes = append(schemes, scheme)
				}
			}
			visit(method+" "+path, schemes)
		}
	}
}

func TestEveryRouteAgainstEveryRole(t *testing.T) {
	s := newSite(t)
	callers := []struct {
		scheme string
		header []string
	}{
		{"none", bearer("")}, {"none", bearer("sluice_wrong")}, {"token", bearer(token)}, {"readToken", bearer(readToken)},
		{"token", s.addUser("op", users.Operator, "")}, {"readToken", s.addUser("vi", users.Viewer, "")},
		{"senderToken", s.addUser("se", users.Sender, "gd")}, {"careToken", s.addUser("ca", users.Care, "")},
	}
	// A change to these lists gives a role more than it has been promised, so it needs a second look.
	everyone := []string{"GET /v1/ping", "DELETE /v1/session", "POST /v1/session/ticket"}
	promised := map[string][]string{
		"":          {"GET /healthz", "GET /readyz", "GET /openapi.yaml", "POST /v1/session"},
		"careToken": append([]string{"GET /v1/explain", "POST /v1/dnd/add", "GET /v1/pending"}, everyone...),
		"senderToken": append([]string{
			"POST /v1/batches", "GET /v1/batches", "GET /v1/batches/{id}", "GET /v1/batches/{id}/wait", "GET /v1/batches/{id}/page", "GET /v1/batches/{id}/rows",
			"POST /v1/batches/{id}/replace", "POST /v1/uploads", "POST /v1/preview", "GET /v1/mappings", "POST /v1/mappings", "POST /v1/mappings/forget",
		}, everyone...),
	}
	leader, follower := s.found("audit"), s.join("b", "load")
	for _, n := range []*node{leader, follower} {
		for _, c := range callers {
			var owner api.Owner
			_, answer := n.send("GET /v1/ping", "", c.header...)
			check(json.Unmarshal(answer, &owner))
			n.eachOperation(func(pattern string, schemes []string) {
				want := "allowed"
				switch {
				case schemes == nil && !slices.Contains(promised[""], pattern):
					t.Errorf("%s is open to anyone", pattern)
				case schemes == nil:
				case c.scheme == "none":
					want = "not_signed_in"
				case !slices.Contains(schemes, c.scheme):
					want = "not_allowed"
				case promised[c.scheme] != nil && !slices.Contains(promised[c.scheme], pattern),
					c.scheme == "readToken" && !strings.HasPrefix(pattern, "GET ") && !slices.Contains(everyone, pattern):
					t.Errorf("%s is open to %s", pattern, c.scheme)
				}
				// The unknown parameter stops an allowed call just before it would run.
				status, answer := n.send(strings.ReplaceAll(pattern, "{id}", "old")+"?unknown=1", "", c.header...)
				wantStatus := map[string]int{"allowed": http.StatusBadRequest, "not_signed_in": http.StatusUnauthorized, "not_allowed": http.StatusForbidden}[want]
				if status != wantStatus {
					t.Errorf("node %s answers %s for %s with %d %s, want %s", n.name, pattern, c.scheme, status, answer, want)
				}
				if c.scheme != "none" && slices.Contains(owner.May, pattern) != (want == "allowed") {
					t.Errorf("the console is told the opposite of %q for %s and %s", want, pattern, c.scheme)
				}
			})
		}
	}
}

func TestASenderLearnsNothingOfAnothersBatches(t *testing.T) {
	s := newSite(t)
	s.more = "profiles: {nps: {}}" // so the receipts below warn that the quotas do not count this batch
	before := s.alone("a")
	before.submit("secret-unsampled", 800, 801)
	before.stop()
	s.more = `sinks: {crm: {url: "file:out", serial_above: 1}}
profiles: {nps: {report: {by: [name]}, sample: {by: [name], size: 5, per: month}, deliver: {sink: crm, table: calls}}}`
	gd, sh := s.addUser("lin", users.Sender, "gd"), s.addUser("wu", users.Sender, "sh")
	s.found("audit, load")
	b := s.join("b", "load")
	b.want(http.StatusOK, "", "POST /v1/sinks/pause", `{"sink": "crm"}`)
	b.want(http.StatusOK, "", "POST /v1/batches?name=secret.csv&batch=secret&sender=sh", list(20, 30))
	b.want(http.StatusOK, "", "POST /v1/history/import?name=secret.csv&batch=secret-past&sender=gd&date="+b.receipt("secret").Date, list(900, 901))
	mine := list(25, 35) + phone(1000) + ",listed\n" + phone(40) + ",person20\n"
	b.want(http.StatusOK, `"batch":"gd.june","profile":"nps","sender":"gd"`, "POST /v1/batches?name=a.csv&batch=june", mine, gd...)
	b.want(http.StatusOK, `"replayed":true`, "POST /v1/batches?name=a.csv&batch=gd.june", mine, gd...)
	s.eventually("queued", func() bool { return b.receipt("gd.june").Deliveries[0].Waiting == "queued behind batch secret" })
	b.want(http.StatusOK, `"earlier":1`, "GET /v1/batches/gd.june", "")
	b.want(http.StatusOK, "secret-unsampled", "GET /v1/batches/gd.june", "")
	b.want(http.StatusOK, `"sender":"sh"`, "POST /v1/mappings", `{"sender": "gd", "rename": {"secret": "other"}}`, sh...)

	// Whatever a sender may read has no trace of the others, and another's id is answered like one that does not exist.
	b.eachOperation(func(pattern string, _ []string) {
		if !strings.HasPrefix(pattern, "GET /v1/") && !strings.Contains(pattern, "{id}") {
			return
		}
		_, own := b.send(strings.ReplaceAll(pattern, "{id}", "gd.june"), "", gd...)
		if text := string(own); strings.Contains(text, "secret") || strings.Contains(text, `"old"`) || strings.Contains(text, `"earlier"`) {
			t.Errorf("%s tells a sender %s", pattern, own)
		}
		_, absent := b.send(strings.ReplaceAll(pattern, "{id}", "absent"), "", gd...)
		for _, id := range []string{"secret", "secret-past", "old"} {
			if _, other := b.send(strings.ReplaceAll(pattern, "{id}", id), "", gd...); strings.Contains(pattern, "{id}") && string(other) != strings.ReplaceAll(string(absent), "absent", id) {
				t.Errorf("%s answers %s for another's batch, and %s for none", pattern, other, absent)
			}
		}
	})
	b.want(http.StatusOK, `"batch":"gd.june"`, "GET /v1/batches?last=1", "", gd...)
	b.want(http.StatusOK, `"batch":"secret"`, "GET /v1/batches?last=1", "", sh...)
	b.want(http.StatusOK, `{"batches":[],"counts":{"matches":0,"statuses":{"delivering":1},"audited":1,"rows":12,`, "GET /v1/batches?find=secret&counts=true", "", gd...)
	b.want(http.StatusNotFound, "no_such_mapping", "POST /v1/mappings/forget", "", gd...)
	var kept struct{ Upload string }
	check(json.Unmarshal(b.want(http.StatusOK, "", "POST /v1/uploads?name=a.csv", list(0, 3), sh...), &kept))
	b.want(http.StatusOK, "person2", "POST /v1/preview?upload="+kept.Upload, "", sh...)
	b.want(http.StatusNotFound, "no_such_upload", "POST /v1/preview?upload="+kept.Upload, "", gd...)
	b.want(http.StatusOK, `"difference"`, "POST /v1/batches/gd.june/replace?name=a.csv&dry_run=true&contacts=free", list(25, 35), gd...)
	b.want(http.StatusOK, `"action":"dry run","subject":"gd.june"`, "GET /v1/log?last=1", "")
	if rows := b.want(http.StatusOK, "recent", "GET /v1/batches/gd.june/rows", "", gd...); bytes.Contains(rows, []byte(phone(34))) {
		t.Errorf("a sender gets rows that have not failed: %s", rows)
	}
	for _, call := range []string{
		"GET /v1/batches/gd.june/rows?rows=all", "GET /v1/batches/gd.june/page?rows=ok", "POST /v1/batches?name=a.csv&sender=sh",
		"GET /v1/batches/gd.june/rows?rows=ok&language=en", "GET /v1/batches?sender=sh", "GET /v1/mappings?sender=sh", "POST /v1/mappings/forget?sender=sh",
		"POST /v1/preview?name=a.csv&sender=sh", "POST /v1/batches/gd.june/replace?name=a.csv&sink=crm", "POST /v1/batches/gd.june/replace?name=a.csv&sender=sh",
		"POST /v1/batches?name=a.csv&country=US", "POST /v1/batches?name=a.csv&batch=gd.june&replace=true&contacts=free",
		"POST /v1/batches?name=a.csv&sink=crm", "POST /v1/batches?name=a.csv&table=other", "POST /v1/batches?name=a.csv&dry_run=true&out=a.csv",
	} {
		b.want(http.StatusForbidden, "sender", call, mine, gd...)
	}

	// Neither the same id nor the same file meets another's batch.
	replace := func(id string) string {
		_, answer := b.send("POST /v1/batches/"+id+"/replace?name=a.csv&contacts=free&dry_run=true", list(50, 52), gd...)
		return strings.ReplaceAll(string(answer), id, "ID")
	}
	if other, absent := replace("secret"), replace("absent"); other != absent {
		t.Errorf("a replacement of another's batch gets %s, and of none %s", other, absent)
	}
	b.want(http.StatusOK, `"batch":"gd.secret"`, "POST /v1/batches?name=a.csv&batch=secret", list(50, 52), gd...)
	b.want(http.StatusOK, `"replayed":false`, "POST /v1/batches?name=a.csv", list(60, 62), gd...)
	b.want(http.StatusOK, `"replayed":false`, "POST /v1/batches?name=a.csv", list(60, 62), sh...)
	b.want(http.StatusOK, `"batch":"secret"`, "POST /v1/batches/secret/replace?name=a.csv&contacts=free", list(999, 1002), sh...)
	b.want(http.StatusOK, `"action":"replace","subject":"secret","detail":"3 rows, 1 on the DND list, `, "GET /v1/log?last=1", "")
	b.want(http.StatusOK, "", "POST /v1/batches?name=a.csv&batch=gd.planted&sender=sh", list(70, 72))
	b.want(http.StatusUnprocessableEntity, "id_reserved", "POST /v1/batches?name=a.csv&batch=planted", list(70, 72), gd...)

	// A dry run gives only totals, is logged, and cannot be repeated without end.
	const dryRun = "POST /v1/batches?name=a.csv&batch=try&dry_run=true"
	if answer := b.want(http.StatusOK, `"dnd":1`, dryRun, list(999, 1002), gd...); bytes.Contains(answer, []byte("person")) {
		t.Errorf("a dry run tells single rows' verdicts: %s", answer)
	}
	b.want(http.StatusOK, `"who":"user:lin@127.0.0.1","action":"dry run","subject":"gd.try","detail":"3 rows, 1 on the DND list"`, "GET /v1/log?last=1", "")
	b.want(http.StatusOK, `"action":"submit","subject":"gd.june"`, "GET /v1/log", "")
	for range 60 {
		b.send(dryRun+"&profile=absent", "", gd...)
	}
	b.want(http.StatusTooManyRequests, "too_many_trials", dryRun, list(0, 1), gd...)
	b.want(http.StatusOK, "", dryRun, list(0, 1), sh...)

	// A load that a sender has started leads on to those of the others.
	b.want(http.StatusOK, "", "POST /v1/sinks/resume", `{"sink": "crm"}`)
	b.awaitDone("gd.june")
	b.awaitDone("gd.planted")
}

func TestASenderCannotHaveAnotherColumnAudited(t *testing.T) {
	s := newSite(t)
	s.more = "profiles: {nps: {phone: {column: phone}}}"
	gd := s.addUser("lin", users.Sender, "gd")
	a := s.alone("a")
	a.want(http.StatusOK, "", "POST /v1/dnd/add", fmt.Sprintf(`{"numbers": [%q]}`, phone(1)))
	file := "phone,alt\n" + phone(1) + "," + phone(2) + "\n"
	a.want(http.StatusOK, `"dnd":1`, "POST /v1/batches?name=a.csv&dry_run=true&phone_column=alt", file, gd...)
	a.want(http.StatusOK, "", "POST /v1/mappings", `{"phone_column": "alt"}`, gd...)
	a.want(http.StatusOK, `"dnd":1`, "POST /v1/batches?name=a.csv&dry_run=true", file, gd...)
	a.want(http.StatusOK, `"ok":1`, "POST /v1/batches?name=a.csv&dry_run=true&phone_column=alt", file)
}

func TestTheChangeLogNamesWhoWasSignedIn(t *testing.T) {
	s := newSite(t)
	care := s.addUser("王芳", users.Care, "")
	a, b := s.found("audit"), s.join("b", "load")
	forged := []string{"Sluice-Actor", "user:%E7%8E%8B%E8%8A%B3@1%E2%80%AE%0A", "Sluice-Caller", `{"role":"operator","actor":"boss"}`}
	for i, c := range []struct {
		header []string
		want   string
	}{
		{care, "user:王芳@127.0.0.1"},
		{a.signIn(proof("王芳")), "user:王芳@127.0.0.1"}, // one node's session is good on another
		{bearer(token), "user 王芳@1 http@127.0.0.1"},
		{a.signIn(`{"name": "user:li", "token": "` + token + `"}`), "user li http@127.0.0.1"},
	} {
		b.want(http.StatusOK, "", "POST /v1/dnd/add", fmt.Sprintf(`{"numbers": [%q]}`, phone(500+i)), slices.Concat(c.header, forged)...)
		if got := ask[struct{ Changes []stream.Change }](b, "GET /v1/log?last=1", "").Changes[0].Who; got != c.want {
			t.Errorf("the log names %q, want %q", got, c.want)
		}
	}
	viewer := s.addUser("li", users.Viewer, "")
	b.want(http.StatusOK, phone(500), "GET /v1/log", "")
	for _, call := range []string{"GET /v1/log", "GET /v1/log?name=log.csv", "GET /v1/log?find=" + phone(500), "GET /v1/batches/old/page?rows=ok"} {
		if answer := b.want(http.StatusOK, "", call, "", viewer...); bytes.Contains(answer, []byte(phone(500))) || bytes.Contains(answer, []byte(phone(1))) {
			t.Errorf("%s shows a viewer a number: %s", call, answer)
		}
	}
	b.want(http.StatusOK, "", "POST /v1/dnd/add", `{"numbers": ["`+phone(500)+`"], "until": "`+b.receipt("old").Date+`"}`, care...)
	if entry := ask[stream.Explanation](b, "GET /v1/explain?number="+phone(500), "").DND; entry.Until != "" {
		t.Errorf("care has shortened an entry to %s", entry.Until)
	}
}

func TestRemovingAUserEndsTheirAccess(t *testing.T) {
	s := newSite(t)
	s.more = "sinks: {crm: {url: \"file:out\"}}\nprofiles: {nps: {deliver: {sink: crm, table: calls}}}"
	byToken, other := s.addUser("wang", users.Operator, ""), s.addUser("li", users.Viewer, "")
	a, b := s.found("audit, load"), s.join("b", "load")
	a.want(http.StatusOK, "", "POST /v1/sinks/pause", `{"sink": "crm"}`)
	a.submit("slow", 20, 30)
	session := b.signIn(proof("wang"))
	link := b.link("/v1/batches/old/rows?name=a.csv", session)

	start := func(n *node, method, path string, body io.Reader, trace *httptrace.ClientTrace) <-chan int {
		request := must(http.NewRequestWithContext(httptrace.WithClientTrace(t.Context(), trace), method, "http://"+n.Listen()+path, body))
		request.Header = http.Header{session[0]: {session[1]}, "Expect": {"100-continue"}}
		status := make(chan int, 1)
		go func() {
			defer close(status)
			if response, err := http.DefaultClient.Do(request); err == nil {
				status <- response.StatusCode
				_ = response.Body.Close()
			}
		}()
		return status
	}
	var running []<-chan int
	var uploads []*io.PipeWriter
	for _, n := range []*node{a, b} {
		running = append(running, start(n, http.MethodGet, "/v1/batches/slow/wait?for=1h", nil, &httptrace.ClientTrace{}))
		body, upload := io.Pipe()
		admitted := make(chan struct{})
		running = append(running, start(n, http.MethodPost, "/v1/sinks/resume", body, &httptrace.ClientTrace{Got100Continue: func() { close(admitted) }}))
		<-admitted
		uploads = append(uploads, upload)
	}
	s.removeUser("wang")
	for _, upload := range uploads {
		_, _ = io.WriteString(upload, `{"sink": "crm"}`)
		check(upload.Close())
	}
	for _, status := range running {
		if got := <-status; got != http.StatusUnauthorized {
			t.Errorf("a running request of a removed user got %d", got)
		}
	}
	b.want(http.StatusOK, `"paused":true`, "GET /v1/sinks", "", other...)
	s.addUser("wang", users.Operator, "") // another person, under the same name
	for _, n := range []*node{a, b} {
		n.want(http.StatusUnauthorized, "", "GET /v1/ping", "", byToken...)
		n.want(http.StatusUnauthorized, "", "GET /v1/ping", "", session...)
		n.want(http.StatusUnauthorized, "", link, "")
	}

	check(os.WriteFile(s.users, []byte("users: ["), 0o600))
	b.want(http.StatusUnauthorized, "", "GET /v1/ping", "", other...)
	b.want(http.StatusOK, "", "GET /v1/ping", "")
}

func TestSessionsAndLinks(t *testing.T) {
	s := newSite(t)
	s.addUser("wang", users.Operator, "")
	s.found("audit")
	b := s.join("b", "load")
	session, nobody := b.signIn(proof("Wang")), bearer("")
	link := b.link("/v1/batches/old/rows?name=%E5%85%AD+a.csv&rows=ok", session)
	b.want(http.StatusOK, "person9", link, "", nobody...)
	b.want(http.StatusOK, "person9", b.link("/v1/batches/old/rows?name=a.csv", bearer(token)), "", nobody...)
	b.want(http.StatusForbidden, "not_allowed", b.link("/v1/batches/old/rows?name=a.csv", bearer(readToken)), "", nobody...)
	b.want(http.StatusForbidden, "another site", link, "", "Sec-Fetch-Site", "cross-site")
	b.want(http.StatusForbidden, "another site", "POST /v1/session", proof("wang"), "Sec-Fetch-Site", "same-site")
	_, ticket, _ := strings.Cut(link, "ticket=")
	for _, call := range []string{
		strings.Replace(link, "rows=ok", "rows=all", 1), "GET /v1/backup?ticket=" + ticket, "GET /v1/backup?ticket=" + token,
		"GET /v1/backup?ticket=" + strings.TrimPrefix(session[1], "Bearer "), strings.Replace(b.link("/v1/batches?last=1", session), "GET", "POST", 1),
	} {
		b.want(http.StatusUnauthorized, "", call, "", nobody...)
	}
	b.want(http.StatusUnauthorized, "", "GET /v1/ping", "", bearer(ticket)...)

	another := b.signIn(proof("wang"))
	b.want(http.StatusOK, "", "DELETE /v1/session", "", session...)
	b.want(http.StatusUnauthorized, "", "GET /v1/ping", "", session...)
	b.want(http.StatusUnauthorized, "", link, "", nobody...)
	b.want(http.StatusOK, `"role":"operator","user":"wang"`, "GET /v1/ping", "", another...)
}
