package settings

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// The events that a [Webhook] can be told of.
const (
	EventHeld    = "held"
	EventRefused = "refused"
	EventFailed  = "failed"
	EventLate    = "late"
	EventStuck   = "stuck"
)

var (
	events = []string{EventHeld, EventRefused, EventFailed, EventLate, EventStuck}
	// bodyFields are the JSON fields of a notification.
	bodyFields = []string{"event", "text", "time", "id", "profile", "sender", "batch", "sink"}
)

// A Webhook gets a POST for each event.
type Webhook struct {
	URL string `json:"url" yaml:"url"`
	// On has all events if it is nil.
	On []string `json:"on,omitempty" yaml:"on"`
	// Secret signs the body. If it is empty, the URL does.
	Secret string `json:"secret,omitempty" yaml:"secret"`
	// Body, if set, is JSON with fields such as {{text}} in its strings.
	Body string `json:"body,omitempty" yaml:"body"`
	// StuckAfter is for how long work must stand still. It is 15 minutes if zero.
	StuckAfter time.Duration `json:"stuck_after,omitempty" yaml:"stuck_after"`
}

// Validate reports the first setting that is wrong. It never quotes the URL, which often holds a token.
func (w Webhook) Validate() error {
	if u, err := url.Parse(w.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("notify needs a url that starts with http:// or https://")
	}
	for _, event := range w.On {
		if !slices.Contains(events, event) {
			return fmt.Errorf("notify.on has %q: choose from %s", event, strings.Join(events, ", "))
		}
	}
	body, err := FillBody(w, func(string) string { return "a text" })
	switch {
	case w.On != nil && len(w.On) == 0:
		return errors.New("notify.on is an empty list: name some events, or leave it out for all")
	case w.StuckAfter < 0:
		return errors.New("notify.stuck_after cannot be negative")
	case err == nil && w.Body != "" && !json.Valid(body):
		return errors.New(`notify.body must be JSON with each field inside a string, as in '{"text": "sluice: {{text}}"}'`)
	}
	return err
}

// Wants reports whether a webhook is told of an event.
func Wants(w Webhook, event string) bool { return w.On == nil || slices.Contains(w.On, event) }

// WebhookID names a webhook in the state, and gives its URL away to nobody.
func WebhookID(w Webhook) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendln(nil, w.URL, w.Body)))
}

// FillBody returns a webhook's Body with the value of each field, escaped for a JSON string.
func FillBody(w Webhook, value func(field string) string) (body []byte, err error) {
	placeholder := regexp.MustCompile(`\{\{\s*\.?(\w*)\s*\}\}`)
	body = placeholder.ReplaceAllFunc([]byte(w.Body), func(found []byte) []byte {
		field := strings.ToLower(string(placeholder.FindSubmatch(found)[1]))
		if !slices.Contains(bodyFields, field) {
			err = fmt.Errorf("notify.body has %s: the fields are %s", found, strings.Join(bodyFields, ", "))
		}
		quoted, _ := json.Marshal(value(field)) // a string cannot fail
		return quoted[1 : len(quoted)-1]
	})
	return body, err
}
