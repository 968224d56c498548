// Package notify tells webhooks what needs a person's attention.
//
// It works like the reconciler: each pass derives the causes from the state, stores a notification for each new one,
// and sends those that are not sent yet. So no batch waits for a webhook, and a crash loses no notification.
package notify
