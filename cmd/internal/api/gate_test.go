package api

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/bcrypt"

	"sluice/cmd/internal/users"
	"sluice/stream"
)

const password = "a long password"

// gateWithUsers has the user "sam", and "robot", who has no password.
func gateWithUsers(t *testing.T) *gate {
	t.Helper()
	path := filepath.Join(t.TempDir(), "users.yaml")
	all := []users.User{{Name: "sam", Role: users.Care, PasswordHash: string(must(bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)))}, {Name: "robot", Role: users.Operator}}
	for i := range all {
		all[i].NewToken()
	}
	if err := users.Update(path, func(l *users.List) error { l.Users = all; return nil }); err != nil {
		t.Fatal(err)
	}
	return newGate(Network{Users: path})
}

// try returns the code of a sign-in's error, or "".
func try(g *gate, address, name, password string) string {
	r := httptest.NewRequest(http.MethodPost, "/v1/session", nil)
	r.RemoteAddr = address + ":1"
	if _, err := g.verify(r, signInRequest{Name: name, Password: password}); err != nil {
		return stream.Classify(err).Code
	}
	return ""
}

func TestWrongPasswordsAreThrottled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gateWithUsers(t)
		want := func(code, address, name, password string) {
			t.Helper()
			if got := try(g, address, name, password); got != code {
				t.Fatalf("%s from %s got %q, want %q", name, address, got, code)
			}
		}
		for range 40 {
			want("", "192.0.2.1", "sam", password)
		}
		// Neither other addresses nor other spellings help, and a name that does not exist is answered alike.
		for _, names := range [][]string{{"sam", "SAM", "ſam"}, {"nobody", "Nobody"}, {"robot"}} {
			for i := range 5 {
				want("wrong_password", fmt.Sprint("192.0.2.", i), names[i%len(names)], "a guess")
			}
			want("too_many_passwords", "192.0.2.9", names[0], password)
		}
		time.Sleep(time.Minute)
		want("", "192.0.2.9", "sam", password)
		want("wrong_password", "192.0.2.9", "robot", password) // it is checked against sam's hash
		want("wrong_password", "192.0.2.9", "nobody", password)

		time.Sleep(time.Hour)
		for i := range 30 {
			want("wrong_password", fmt.Sprintf("[2001:db8::%x]", i+1), fmt.Sprint("guess", i), "a guess")
		}
		want("too_many_passwords", "[2001:db8::ffff]", "sam", password)
		want("", "[2001:db8:1::1]", "sam", password)
	})
}

func TestSessionsAndTicketsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gateWithUsers(t)
		c, _ := g.find("sam", "")
		session, ticket := c.sign(sessionLifetime, ""), c.sign(ticketLifetime, "GET /v1/explain")
		valid := func(token, link string) bool {
			_, ok := g.bySession(token, link)
			return ok
		}
		if !valid(session, "") || !valid(ticket, "GET /v1/explain") {
			t.Error("a new session or ticket is refused")
		}
		for _, forged := range []credential{{User: users.User{Role: users.Operator}}, {User: users.User{Name: "robot"}, key: c.key}, {User: users.User{Name: "nobody"}, key: users.User{}.SessionKey()}} {
			if valid(forged.sign(sessionLifetime, ""), "") {
				t.Errorf("a session is accepted for %+v", forged)
			}
		}
		time.Sleep(time.Minute)
		if !valid(session, "") || valid(ticket, "GET /v1/explain") {
			t.Error("after a minute, only the ticket should have expired")
		}
		time.Sleep(12 * time.Hour)
		if valid(session, "") {
			t.Error("a session outlasts 12 hours")
		}
	})
}

func TestARemovedUsersDownloadEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gateWithUsers(t)
		c := call{Request: httptest.NewRequest(http.MethodGet, "/v1/dnd", nil), download: &download{response: httptest.NewRecorder(), confirm: func() error { return nil }}}
		c.credential, _ = g.find("robot", "")
		defer g.watch(&c)()
		time.Sleep(time.Second)
		must(c.download.Write([]byte("before")))
		if err := users.Update(g.Users, func(l *users.List) error { l.Users = nil; return nil }); err != nil {
			t.Fatal(err)
		}
		time.Sleep(recheckInterval)
		synctest.Wait()
		if _, err := c.download.Write([]byte("after")); err == nil {
			t.Error("the download goes on")
		}
	})
}

func TestUsersAloneCloseTheService(t *testing.T) {
	if _, ok := gateWithUsers(t).byToken(""); ok {
		t.Error("an empty token matches the shared one that is not set")
	}
}

func TestACutDownloadNeverLooksComplete(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := call{Request: r, isRevoked: func() bool { return false }, download: &download{response: w, ctx: r.Context(), confirm: func() error { return nil }}}
		_, _ = c.download.Write(make([]byte, 8192))
		c.respond(nil, errors.New("the disk has failed"))
	}))
	server.Config.ConnContext = withConnection
	server.Start()
	defer server.Close()
	response, err := http.Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if _, err := io.ReadAll(response.Body); err == nil {
		t.Error("it looks complete in HTTP/1.1")
	}
	conn := must(net.Dial("tcp", server.Listener.Addr().String()))
	defer conn.Close()
	must(io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n"))
	if _, err := io.ReadAll(conn); err == nil {
		t.Error("it looks complete in HTTP/1.0")
	}
}

// A misspelt route would hide a button from everyone.
func TestTheConsoleAsksAboutRoutesThatExist(t *testing.T) {
	static := os.DirFS("../console/static")
	for _, name := range append(must(fs.Glob(static, "*.js")), must(fs.Glob(static, "*/*.js"))...) {
		for _, quoted := range regexp.MustCompile(`"(GET|POST|DELETE) /[^"]*"`).FindAllString(string(must(fs.ReadFile(static, name))), -1) {
			if _, found := routes()[strings.Trim(quoted, `"`)]; !found {
				t.Errorf("%s asks about %s", name, quoted)
			}
		}
	}
}
