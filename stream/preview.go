package stream

import (
	"context"

	"sluice/stream/internal/audit"
	"sluice/stream/internal/settings"
)

type (
	// Preview is the start of a list as an audit would read it, and what the profile looks for in it.
	Preview = audit.Preview
	// Mapping says where one sender's files have what a profile needs.
	Mapping = settings.Mapping
)

// Preview reads only the start of a list, and records nothing. A list that cannot be read is no error: the preview has the refusal.
func (e *Engine) Preview(ctx context.Context, a Arrival, options RunOptions) (*Preview, error) {
	return e.audit.Preview(ctx, a, options)
}

// Mappings returns the remembered mappings of a sender, or of all if sender is empty.
func (e *Engine) Mappings(sender string) ([]Mapping, error) { return e.audit.Mappings(sender) }

// RememberMapping makes a mapping hold for its sender's later lists, however they arrive. It takes the place of an earlier one.
func (e *Engine) RememberMapping(m Mapping) (Mapping, error) { return e.audit.RememberMapping(m) }

// ForgetMapping removes a mapping, and returns it.
func (e *Engine) ForgetMapping(profile, sender string) (Mapping, error) {
	return e.audit.ForgetMapping(profile, sender)
}

// KeepUpload takes over a list from [Engine.Receive], and returns an id for [Engine.OpenUpload].
// Each name of [Engine.As] has one upload at most. It goes after 15 minutes without use, at an erasure, and when the engine closes.
func (e *Engine) KeepUpload(parts []Part, discard func()) string {
	return e.repo.KeepUpload(parts, discard)
}

// OpenUpload returns the caller's upload, which can be read until release.
func (e *Engine) OpenUpload(id string) (_ []Part, release func(), _ error) {
	return e.repo.OpenUpload(id)
}

// DropUpload removes the caller's upload if it has an id.
func (e *Engine) DropUpload(id string) { e.repo.DropUpload(id) }
