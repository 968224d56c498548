package notify

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"sluice/stream/internal/deliver"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// A Service sends the notifications of a state folder. It is safe for concurrent use.
type Service struct {
	Repo       *repo.Repo
	Config     *settings.Config
	Dispatcher *deliver.Dispatcher
	State      *State
}

// State is what all services of a store remember between passes. The zero value is ready for use.
type State struct {
	mu       sync.Mutex
	progress map[string]progress
	retries  map[string]*retry // by webhook
}

type retry struct {
	pauses *backoff.ExponentialBackOff
	next   time.Time
}

const (
	defaultStuckAfter = 15 * time.Minute
	longestPause      = 5 * time.Minute
	// After giveUpAfter, a notification that could not be sent is dropped.
	giveUpAfter = 7 * 24 * time.Hour
)

// Pass stores a notification for each new cause, and sends those that are due.
func (s *Service) Pass(ctx context.Context, waiting []WaitingInput) error {
	if len(s.Config.Notify) == 0 {
		return nil
	}
	s.State.mu.Lock()
	defer s.State.mu.Unlock()
	found, err := s.findCauses(waiting)
	if err != nil {
		return err
	}
	if err := s.update(found); err != nil {
		return err
	}
	queued, err := s.Repo.Notifications()
	if err != nil {
		return err
	}
	hooks := map[string]settings.Webhook{}
	for _, hook := range s.Config.Notify {
		hooks[settings.WebhookID(hook)] = hook
	}
	var sending sync.WaitGroup
	for id, hook := range hooks {
		if r := s.State.retryOf(id); !s.Config.Now().Before(r.next) {
			sending.Go(func() {
				if err := s.sendAll(ctx, hook, queued[id]); err == nil {
					r.pauses.Reset()
				} else if ctx.Err() == nil {
					r.next = s.Config.Now().Add(r.pauses.NextBackOff())
					slog.Warn("a notification is not sent yet", "error", err)
				}
			})
		}
	}
	sending.Wait()
	return nil
}

func (s *State) retryOf(hook string) *retry {
	if s.retries == nil {
		s.retries = map[string]*retry{}
	}
	if s.retries[hook] == nil {
		s.retries[hook] = &retry{pauses: backoff.NewExponentialBackOff()}
		s.retries[hook].pauses.MaxInterval = longestPause
	}
	return s.retries[hook]
}

// update stores the new notifications. It removes those that have outlived their cause or their webhook.
func (s *Service) update(found causes) error {
	stored, err := s.Repo.Notifications()
	if err != nil {
		return err
	}
	now, notes, configured := s.Config.Now(), map[string]any{}, map[string]bool{}
	for _, hook := range s.Config.Notify {
		id := settings.WebhookID(hook)
		configured[id] = true
		for key, c := range found {
			_, known := stored[id][key]
			due := c.since.IsZero() || now.Sub(c.since) >= cmp.Or(hook.StuckAfter, defaultStuckAfter)
			if !known && due && settings.Wants(hook, c.Event.Event) {
				notes[repo.NotificationKey(id, key)] = repo.NewNotification(s.Config, c.Event)
			}
		}
	}
	for id, notifications := range stored {
		for key, n := range notifications {
			_, lasts := found[key]
			if !configured[id] || !lasts && (n.Sent || now.Sub(n.Event.Time) > giveUpAfter) {
				notes[repo.NotificationKey(id, key)] = nil
			}
		}
	}
	if len(notes) == 0 {
		return nil
	}
	return s.Repo.SaveNotes(notes)
}

// sendAll sends the oldest first. It goes on after a notification that the webhook rejects, so that one cannot block the others.
func (s *Service) sendAll(ctx context.Context, hook settings.Webhook, queued map[string]repo.Notification) (failure error) {
	byAge := func(a, b string) int {
		return cmp.Or(queued[a].Event.Time.Compare(queued[b].Event.Time), cmp.Compare(a, b))
	}
	for _, key := range slices.SortedFunc(maps.Keys(queued), byAge) {
		n := queued[key]
		if n.Sent {
			continue
		}
		err := post(ctx, hook, n.Event, s.Config.Now())
		if err == nil {
			n.Sent = true
			err = s.Repo.SaveNotes(map[string]any{repo.NotificationKey(settings.WebhookID(hook), key): n})
		}
		if err != nil && !errors.Is(err, errRejected) {
			return err
		}
		failure = cmp.Or(failure, err)
	}
	return failure
}

// Unsent counts the notifications that no webhook has accepted yet.
func (s *Service) Unsent() (count int, _ error) {
	queued, err := s.Repo.Notifications()
	for _, hook := range s.Config.Notify {
		for _, n := range queued[settings.WebhookID(hook)] {
			if !n.Sent {
				count++
			}
		}
	}
	return count, err
}
