package main

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"golang.org/x/crypto/bcrypt"

	"sluice/cmd/internal/users"
)

// The spaces are part of it.
const userPassword = " 一个很长的 password "

func TestConsoleUsers(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.needChromium()
	w.write("sluice.yaml", `http: {users: users.yaml, token: `+operatorToken+`}
sinks: {crm: {url: "sqlite:crm.db"}}
defaults: {phone: {country: CN}, deliver: {sink: crm, table: calls}}
`)
	check(users.Update(w.path("users.yaml"), func(l *users.List) error {
		for _, u := range []users.User{{Name: strings.Repeat("W", 32), Role: users.Sender, Sender: "gd"}, {Name: "王芳", Role: users.Care}} {
			u.NewToken()
			u.PasswordHash = string(must(bcrypt.GenerateFromPassword([]byte(userPassword), bcrypt.MinCost)))
			l.Users = append(l.Users, u)
		}
		return nil
	}))
	s := w.serve()
	s.want(http.StatusOK, "", "POST /v1/batches?name=a.csv&batch=secret&sender=sh", numbers(0, 3), asOperator)
	b := w.browse(s.address)
	for _, part := range []func(*browser, *server){sendsAsAProvince, optsOutAsCare, downloadsWithAToken} {
		part(b, s)
	}
}

func (b *browser) signInAs(name, password string) {
	b.Helper()
	b.fill("name", name)
	b.fill("password", password)
	b.keys(kb.Enter)
}

func (b *browser) wantMenu(pages string) {
	b.Helper()
	b.until(`[...document.querySelectorAll("nav a")].map(a => a.hash.slice(2)).join(" ") === %s`, pages)
}

func sendsAsAProvince(b *browser, _ *server) {
	b.signInAs("nobody", userPassword)
	b.see("[role=alert]", "The name or the password is wrong")
	b.inspect("sign-in-password")
	b.signInAs(strings.Repeat("W", 32), userPassword)
	b.wantMenu("batches submit")
	b.see(".who", "Sender gd")
	b.see(".empty", "No batches yet")
	b.open("log")
	b.see(".notice", "not for your role")
	b.open("submit")
	b.write("june.csv", numbers(2, 6))
	b.drop(b.path("june.csv"))
	b.fill("batch", "june")
	b.see("table", "13800000005")
	b.press("submit")
	b.see(".notice", "gd.june")
	b.open("batches/gd.june")
	b.see("tr", "Too recent", "13800000002")
	b.see("[data-action=replace]")
	b.miss(`[data-action=undo], a[href="#/sinks"], [role=alert]`)
	b.inspect("sender-batch")
	b.press("download")
	b.until(`document.querySelector("[name=rows]").length === 1`)
	b.choose("format", "csv")
	b.confirm()
	b.wantIn(b.downloaded("gd.june.failed.csv"), "13800000002")
	if answers := b.proxy.take(); strings.Contains(answers, "secret") || strings.Contains(answers, "not_allowed") {
		b.Errorf("a sender's console got %s", answers)
	}
	b.reach("#sign-out")
	b.keys(kb.Enter)
}

func optsOutAsCare(b *browser, _ *server) {
	b.see("h1", "Sign in")
	b.signInAs("王芳", userPassword)
	b.wantMenu("number")
	b.fill("number", "13800000001")
	b.keys(kb.Enter)
	b.see("tr", "secret")
	b.press("dnd-add")
	b.confirm()
	b.see("main", "user:王芳@127.0.0.1")
	b.miss(`[data-action=erase], [data-action=dnd-remove], main a[href^="#/batches"], [role=alert]`)
	b.inspect("care")
	b.sluice("user", "remove", "王芳")
	b.see(".notice", "Your sign-in has ended")
	b.miss("table")
}

func downloadsWithAToken(b *browser, s *server) {
	b.press("other-sign-in")
	b.inspect("sign-in-token")
	b.signIn(operatorToken)
	b.open("batches/secret")
	b.proxy.cutsLinks.Store(true)
	b.press("download")
	b.choose("format", "csv")
	b.confirm()
	b.eventually("gave the download up", func() bool { return b.failedDownloads.Load() > 0 })
	b.proxy.cutsLinks.Store(false)

	b.press("download")
	b.choose("format", "csv")
	s.want(http.StatusOK, "", "POST /v1/batches/secret/undo?contacts=keep", "", asOperator)
	b.press("confirm")
	b.see("dialog [role=alert]")
	if _, err := os.Stat(b.path("downloads/secret.ok.csv")); err == nil {
		b.Error("a download that failed was saved")
	}
	b.press("cancel")
	b.open("batches/gd.june")
	b.press("download")
	b.choose("format", "csv")
	b.confirm()
	b.wantIn(b.downloaded("gd.june.ok.csv"), "13800000005")
}
