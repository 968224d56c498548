package cluster

import (
	"slices"

	"sluice/state"
)

// prefetchFiles copies the stored files to a node that may lead, so that its first opt-out after a takeover waits for no download.
// A failure only means that the file is fetched when it is needed.
func (s *session) prefetchFiles() {
	batches, _ := s.store.Batches()
	for slices.Reverse(batches); s.ctx.Err() == nil; batches = s.newFiles.take(s.ctx) {
		for _, b := range batches {
			if s.ctx.Err() == nil {
				_ = s.repo.Prefetch(b.ID)
			}
		}
	}
}

func (s *session) prefetchFileOf(delta state.Delta) {
	for _, b := range delta.Batches {
		if b.File == delta.Seq && s.settings.has(RoleAudit) {
			s.newFiles.add(state.Batch{ID: b.ID})
		}
	}
}
