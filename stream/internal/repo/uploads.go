package repo

import (
	"crypto/rand"
	"sync"
	"time"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
)

// uploadLifetime is how long an upload stays in the spool after its last use.
const uploadLifetime = 15 * time.Minute

// uploads are lists that wait in the spool, so that a preview, a dry run and the audit need only one transfer.
// They are no part of the state. Any of them may be dropped at any time, and its caller then sends it again.
type uploads struct {
	mu      sync.Mutex
	byActor map[string]*upload
}

type upload struct {
	id      string
	parts   []formats.Part
	discard func()
	expiry  *time.Timer
	holders int // the readers, and byActor
}

// KeepUpload takes over a list from [Repo.Receive], in place of the actor's last one, and returns its id.
func (r *Repo) KeepUpload(parts []formats.Part, discard func()) string {
	u := &upload{id: rand.Text(), parts: parts, discard: discard, holders: 1}
	all := &r.uploads
	all.mu.Lock()
	defer all.mu.Unlock()
	all.drop(r.actor)
	if all.byActor == nil {
		all.byActor = map[string]*upload{}
	}
	all.byActor[r.actor], u.expiry = u, time.AfterFunc(uploadLifetime, func() { r.DropUpload(u.id) })
	return u.id
}

// OpenUpload returns the actor's upload, which can be read until release.
func (r *Repo) OpenUpload(id string) (_ []formats.Part, release func(), _ error) {
	all := &r.uploads
	all.mu.Lock()
	defer all.mu.Unlock()
	u := all.byActor[r.actor]
	if u == nil || u.id != id {
		return nil, nil, fault.Code("no_such_upload").New(fault.NotFound, "the upload has expired, or a later one has taken its place: send the file again")
	}
	u.holders++
	u.expiry.Reset(uploadLifetime)
	return u.parts, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		u.release()
	}, nil
}

// DropUpload removes the actor's upload if it has an id.
func (r *Repo) DropUpload(id string) {
	r.uploads.mu.Lock()
	defer r.uploads.mu.Unlock()
	if u := r.uploads.byActor[r.actor]; u != nil && u.id == id {
		r.uploads.drop(r.actor)
	}
}

// DropUploads removes everybody's uploads.
func (r *Repo) DropUploads() {
	r.uploads.mu.Lock()
	defer r.uploads.mu.Unlock()
	for actor := range r.uploads.byActor {
		r.uploads.drop(actor)
	}
}

func (all *uploads) drop(actor string) {
	if u := all.byActor[actor]; u != nil {
		delete(all.byActor, actor)
		u.expiry.Stop()
		u.release()
	}
}

func (u *upload) release() {
	u.holders--
	if u.holders == 0 {
		u.discard()
	}
}
