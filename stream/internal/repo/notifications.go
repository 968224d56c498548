package repo

import (
	"crypto/rand"
	"encoding/json"
	"strings"
	"time"

	"sluice/stream/internal/redact"
	"sluice/stream/internal/settings"
)

// An Event is what a webhook is told.
type Event struct {
	// ID is the same in every attempt to send it.
	ID      string    `json:"id"`
	Event   string    `json:"event"`
	Time    time.Time `json:"time"`
	Text    string    `json:"text"`
	Profile string    `json:"profile,omitempty"`
	Sender  string    `json:"sender,omitempty"`
	Batch   string    `json:"batch,omitempty"`
	Sink    string    `json:"sink,omitempty"`
}

// A Notification is an event on its way to one webhook. It stays after it is sent, for as long as its cause does, so that it is sent once.
type Notification struct {
	Event Event `json:"event"`
	Sent  bool  `json:"sent,omitempty"`
}

const notificationNotes = "notify/"

// Notifications returns all that are stored, by the id of their webhook and by their cause.
func (r *Repo) Notifications() (map[string]map[string]Notification, error) {
	notes, err := r.Store.Notes(notificationNotes)
	all := map[string]map[string]Notification{}
	for key, note := range notes {
		var n Notification
		if err := json.Unmarshal(note, &n); err != nil {
			return nil, err
		}
		hook, cause, _ := strings.Cut(strings.TrimPrefix(key, notificationNotes), "/")
		if all[hook] == nil {
			all[hook] = map[string]Notification{}
		}
		all[hook][cause] = n
	}
	return all, err
}

// NotificationKey returns the key of a notification's note, for [Repo.SaveNotes].
func NotificationKey(hook, cause string) string { return notificationNotes + hook + "/" + cause }

// NewNotification gives an event its id and its time, and hides a phone number in any name.
// The caller must have passed the free parts of its text through [redact.Text].
func NewNotification(c *settings.Config, e Event) Notification {
	e.ID, e.Time = rand.Text(), c.Now().Truncate(time.Second)
	for _, text := range []*string{&e.Text, &e.Profile, &e.Sender, &e.Batch} {
		for _, p := range c.Profiles {
			*text = redact.Name(*text, p.Phone.Country)
		}
	}
	return Notification{Event: e}
}

// maxNotifications bounds those of one webhook that wait, so that a stream of refused lists cannot fill the state.
const maxNotifications = 1000

// Notify queues an event that leaves no other trace in the state, for each webhook that wants it.
func (tx *Tx) Notify(c *settings.Config, e Event) error {
	queued, err := tx.repo.Notifications()
	n := NewNotification(c, e)
	for _, hook := range c.Notify {
		if id := settings.WebhookID(hook); err == nil && settings.Wants(hook, e.Event) && len(queued[id]) < maxNotifications {
			err = tx.SetNote(NotificationKey(id, n.Event.ID), n)
		}
	}
	return err
}
