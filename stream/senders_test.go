package stream_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"sluice/rules"
	"sluice/sinks"
	"sluice/stream"
)

func (r *rig) send(sender, name, content string) stream.Receipt {
	options := as("nps", "")
	options.Sender = sender
	receipt, _ := r.run(r.write(name, content), options)
	return receipt
}

func expectingRig(t *testing.T) *rig {
	r := startRig(t).withProfile(func(p *stream.Profile) {
		p.Expect, p.HoldAbove = &stream.Expect{Senders: []string{"gd", "sh", "bj", "xz"}, Every: rules.Month, By: "5"}, new(0.5)
		p.Senders = map[string]stream.Sender{"sh": {Rules: []rules.Rule{{Tag: "not_ours", Column: "province", In: []string{"上海"}}}}}
	})
	r.today = 5 // 5 July
	return r
}

func (r *rig) states(date string) (states []string) {
	for _, l := range must(r.Expected("", date)) {
		states = append(states, fmt.Sprint(l.Sender, " ", l.State, map[bool]string{true: "!"}[l.Late]))
	}
	return states
}

func TestEachSendersState(t *testing.T) {
	r := expectingRig(t)
	in := r.send("GD", "gd.csv", customers("北京", 0, 2))
	want(t, r.send("sh", "sh.csv", customers("北京", 10, 2)).Tags, "map[not_ours:2]")
	r.send("bj", "bj.csv", "name\nx\n")
	r.send("gd", "gd.csv", "name\nx\n")
	want(t, r.states(""), "[gd in sh held bj refused xz awaited]")
	want(t, strings.Split(must(r.Expected("", ""))[2].Reason, ":")[0], "bj.csv")
	r.today = 6
	want(t, r.states(""), "[gd in sh held! bj refused! xz late!]")
	want(t, r.states(date(40)), "[gd awaited sh awaited bj awaited xz awaited]")
	must(r.Undo(in.Batch, ""))
	r.send("bj", "bj.csv", customers("北京", 20, 2))
	want(t, r.states(""), "[gd late! sh held! bj in xz late!]")
}

// A hook is a webhook that keeps what it accepts.
type hook struct {
	mu     sync.Mutex
	status int
	bodies []string
}

func startHook(t *testing.T, r *rig, w stream.Webhook) *hook {
	h := &hook{status: http.StatusOK}
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		h.mu.Lock()
		defer h.mu.Unlock()
		body, signature := must(io.ReadAll(in.Body)), hmac.New(sha256.New, []byte("secret"))
		fmt.Fprintf(signature, "%s.%s.%s", in.Header.Get("webhook-id"), in.Header.Get("webhook-timestamp"), body)
		want(t, in.Header.Get("webhook-signature"), "v1,"+base64.StdEncoding.EncodeToString(signature.Sum(nil)))
		out.WriteHeader(h.status)
		if h.status == http.StatusOK {
			h.bodies = append(h.bodies, string(body))
		}
	}))
	t.Cleanup(server.Close)
	w.URL, w.Secret = server.URL, "secret"
	r.settings.Notify = append(r.settings.Notify, w)
	r.Engine = must(r.With(r.settings))
	return h
}

// take returns the events and senders since the last call, sorted.
func (h *hook) take() (events []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, body := range h.bodies {
		var e stream.Event
		check(json.Unmarshal([]byte(body), &e))
		events = append(events, strings.TrimSpace(e.Event+" "+e.Sender+e.Sink))
	}
	h.bodies = nil
	return slices.Sorted(slices.Values(events))
}

func TestAWebhookIsToldOnceEvenAcrossARestart(t *testing.T) {
	r := expectingRig(t)
	h, robot := startHook(t, r, stream.Webhook{}), startHook(t, r, stream.Webhook{On: []string{"refused"}, Body: `{"content": "{{sender}}: {{text}}"}`})
	h.status = http.StatusBadGateway
	r.send("gd", "gd.csv", customers("广东", 0, 2))
	r.send("sh", "sh.csv", customers("北京", 10, 2))
	r.send("bj", "20260705_138-0013-8000.csv", "\"a \"\"b\"\"\"\nx\n")
	check(r.Notify(t.Context(), nil))
	want(t, must(r.UnsentNotifications()), "2")
	var message struct{ Content string }
	check(json.Unmarshal([]byte(robot.bodies[0]), &message))
	if text := message.Content; !strings.HasPrefix(text, "bj: a list from bj is not recorded (refused)") || strings.Contains(text, "0013") || !strings.Contains(text, `"a \"b\""`) {
		t.Errorf("the robot got %s", text)
	}

	r.close()
	r.open()
	h.status = http.StatusOK
	check(r.Notify(t.Context(), nil))
	want(t, h.take(), "[held sh refused bj]")
	r.today = 6
	for range 2 {
		check(r.Notify(t.Context(), nil))
	}
	want(t, []any{h.take(), len(robot.bodies), must(r.UnsentNotifications())}, "[[late bj late sh late xz] 1 0]")
}

func TestAListThatIsDueAtThePeriodsEndIsReportedInTheNext(t *testing.T) {
	r := startRig(t).withProfile(func(p *stream.Profile) { p.Expect = &stream.Expect{Senders: []string{"gd"}, Every: rules.Month} })
	h := startHook(t, r, stream.Webhook{})
	for _, events := range []string{"[]", "[late gd]", "[]"} {
		check(r.Notify(t.Context(), nil))
		want(t, h.take(), events)
		r.today++
	}
}

func TestWorkThatStandsStillIsReported(t *testing.T) {
	r := startRig(t)
	sink := sinks.DefaultSettings()
	sink.URL = "sqlite:" + r.path("crm.db")
	r.settings.Sinks = map[string]sinks.Settings{"crm": sink}
	r.withProfile(func(p *stream.Profile) {
		p.Split = rules.Split{"cati": 3, "web": 1}
		p.Deliver = []stream.Target{{Sink: "crm", Table: "cati", When: &rules.When{Column: rules.ChannelColumn, In: []string{"cati"}}}}
	})
	h := startHook(t, r, stream.Webhook{})
	receipt := r.submit("a", customers("广东", 0, 8))
	loaded := must(r.Await(t.Context(), "a", 1<<40)).Receipt.Deliveries[0].Loaded
	want(t, []any{loaded, receipt.Unrouted, receipt.Warnings}, "[6 2 [no target's when takes 2 ok rows, whose cool-down starts all the same: add a target and replace the batch, or export them]]")

	must(r.PauseSink("crm", 0))
	must(r.AddDND(t.Context(), r.column("a", "ok", "phone"), stream.DNDOptions{}))
	waiting := []stream.Pending{{Via: "inbox", Name: "growing.csv"}, {Via: "inbox", Name: "still.csv"}}
	for _, events := range []string{"[]", "[stuck stuck crm]", "[]"} {
		waiting[0].Bytes++
		check(r.Notify(t.Context(), waiting))
		want(t, h.take(), events)
		r.today++
	}
}
