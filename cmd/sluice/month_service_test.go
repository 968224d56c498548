package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"
	"testing"

	"sluice/stream"
)

const hookSecret = "a secret"

// A webhook records the events that it accepts. It drops every connection until it is up.
type webhook struct {
	t      *testing.T
	mu     sync.Mutex
	up     bool
	events []string
}

func (h *webhook) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	body, err := io.ReadAll(r.Body)
	if !h.up || err != nil {
		panic(http.ErrAbortHandler)
	}
	signature := hmac.New(sha256.New, []byte(hookSecret))
	fmt.Fprintf(signature, "%s.%s.%s", r.Header.Get("Webhook-Id"), r.Header.Get("Webhook-Timestamp"), body)
	if r.Header.Get("Webhook-Signature") != "v1,"+base64.StdEncoding.EncodeToString(signature.Sum(nil)) {
		h.t.Errorf("the signature of %s is wrong", body)
	}
	var e stream.Event
	if err := json.Unmarshal(body, &e); err != nil || regexp.MustCompile(`138\d{8}`).Match(body) {
		h.t.Errorf("%s is not JSON, or has a number: %v", body, err)
	}
	h.events = append(h.events, e.Event+" "+e.Sender)
}

func (h *webhook) start() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.up = true
}

func (h *webhook) accepted() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Sorted(slices.Values(h.events))
}

func TestTheServiceTellsWhoIsHeldRefusedOrLate(t *testing.T) {
	t.Parallel()
	w, hook := newWorkplace(t), &webhook{t: t}
	receiver := httptest.NewServer(hook)
	t.Cleanup(receiver.Close)
	w.write("sluice.yaml", fmt.Sprintf(`
notify:
  - {url: %[1]s/a, secret: %[2]s, on: [held, refused]}
  - {url: %[1]s/b, secret: %[2]s, on: [late]}
profiles:
  nps: {phone: {country: CN}, hold_above: 0.4, expect: {senders: [gd, sh, bj], every: month, by: 30}}
  weekly: {phone: {country: CN}, expect: {senders: [sc], every: week, by: mon}}
`, receiver.URL, hookSecret))
	s := w.serve()
	w.write("gd.csv", numbers(0, 3))
	w.write("sh.csv", "phone\n13800000005\n138****0006\n")
	w.write("bj.csv", "13800000007,13800000008\n")
	w.sluice("run", "gd.csv", "--profile", "nps", "--sender", "gd", "--batch", "gd-1")
	w.fails(4, "run", "sh.csv", "--profile", "nps", "--sender", "sh", "--batch", "sh-1")
	w.fails(3, "run", "bj.csv", "--profile", "nps", "--sender", "bj")
	awaitUnsent := func(count int) {
		w.eventually(fmt.Sprint(count, " unsent"), func() bool {
			var status struct {
				Unsent int `json:"unsent_notifications"`
			}
			check(json.Unmarshal([]byte(w.sluice("status", "--json")), &status))
			return status.Unsent == count
		})
	}
	awaitUnsent(3)
	s.awaitLog("a notification is not sent yet")

	status := w.sluice("status")
	for _, line := range []string{`notify +3 not sent yet`, `sh-1 +nps +sh +1 of its 2 rows failed`, `nps +gd +in .* gd-1`, `nps +sh +held `, `nps +bj +refused `, `weekly +sc +late `} {
		if !regexp.MustCompile("(?m)^" + line).MatchString(status) {
			t.Errorf("no line has %s in\n%s", line, status)
		}
	}
	s.want(200, `"sender":"sc","state":"late","from":"2026-06-29","to":"2026-07-05"`, "GET /v1/expected", "")
	s.want(200, `"sender":"gd","state":"awaited"`, "GET /v1/expected?profile=nps&date=2026-07-01", "")
	s.want(400, "is not a date", "GET /v1/expected?date=july", "")
	for _, metric := range []string{
		`sluice_held_batches 1`,
		`sluice_unsent_notifications 3`,
		`sluice_sender_late{profile="weekly",sender="sc"} 1`,
		`sluice_sender_late{profile="nps",sender="sh"} 0`,
		`sluice_sender_state{profile="nps",sender="sh",state="held"} 1`,
		`sluice_sender_state{profile="nps",sender="sh",state="in"} 0`,
		`sluice_sender_last_arrival_timestamp_seconds{profile="nps",sender="gd"} 1.782792e+09`, // the clock of TestMain
	} {
		s.want(200, metric+"\n", "GET /metrics", "")
	}

	// The approval ends the hold, so only the stored notification can tell of it.
	s.kill()
	w.sluice("batch", "approve", "sh-1")
	hook.start()
	s = w.serve()
	awaitUnsent(0)
	if got, want := hook.accepted(), []string{"held sh", "late sc", "refused bj"}; !slices.Equal(got, want) {
		t.Errorf("the webhook got %q, want %q", got, want)
	}
	s.want(200, "sluice_held_batches 0\n", "GET /metrics", "")
}
