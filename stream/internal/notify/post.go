package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

const postTimeout = 10 * time.Second

// errRejected means that a webhook is up, and will not take this notification.
var errRejected = errors.New("check its url, secret and body")

// post sends one event, with the headers of Standard Webhooks. Its errors name only the host, since a URL often holds a token.
func post(ctx context.Context, hook settings.Webhook, e repo.Event, now time.Time) error {
	body, err := bodyOf(hook, e)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, hook.URL, bytes.NewReader(body))
	if err != nil {
		return errors.Unwrap(err)
	}
	sent, signature := strconv.FormatInt(now.Unix(), 10), hmac.New(sha256.New, []byte(cmp.Or(hook.Secret, hook.URL)))
	fmt.Fprintf(signature, "%s.%s.%s", e.ID, sent, body)
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Webhook-Id": {e.ID}, "Webhook-Timestamp": {sent},
		"Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(signature.Sum(nil))},
	}
	// A redirect would turn the POST into a GET, whose success would hide that nobody was told.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("%s cannot be reached: %w", request.Host, errors.Unwrap(err))
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status < http.StatusMultipleChoices:
		return nil
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests:
		return fmt.Errorf("%s answered %d", request.Host, status)
	default:
		return fmt.Errorf("%s answered %d: %w", request.Host, status, errRejected)
	}
}

func bodyOf(hook settings.Webhook, e repo.Event) ([]byte, error) {
	plain, err := json.Marshal(e)
	if err != nil || hook.Body == "" {
		return plain, err
	}
	var fields map[string]string
	if err := json.Unmarshal(plain, &fields); err != nil {
		return nil, err
	}
	return settings.FillBody(hook, func(name string) string { return fields[name] })
}
