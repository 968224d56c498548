package query

import (
	"slices"

	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/repo"
)

// A RowRefusal says why a target did not take a row.
type RowRefusal struct {
	Sink   string `json:"sink"`
	Table  string `json:"table"`
	Reason string `json:"reason"`
}

// A dueChange names the [batch.PendingChange] of its batch that a row is part of.
type dueChange struct{ sink, table, kind string }

// describeTargets says where a row's targets differ from its verdict.
func describeTargets(store *state.Store, b *repo.BatchFile, row *ExplainedRow) error {
	for _, d := range b.Deliveries {
		if !d.Live() {
			continue
		}
		refused := false
		err := store.EachRefusal(d.Key(), row.Row, func(r state.Refusal) bool {
			if refused = r.Row == row.Row; refused {
				row.Refusals = append(row.Refusals, RowRefusal{d.Target.Sink, d.Target.Table, redact.Text(r.Reason)})
			}
			return false
		})
		switch {
		case err != nil:
			return err
		case refused:
		case b.Overlay.KindOf(row.Row) == batch.WithdrawnQuietly:
			row.LeftInTargets = true
		case d.Amending() && b.Overlay.IsDue(row.Row, d.Amended):
			row.unconfirmed = append(row.unconfirmed, dueChange{d.Target.Sink, d.Target.Table, batch.PendingKind(b.Overlay.KindOf(row.Row))})
		}
	}
	return nil
}

// addPending lists the pending changes that concern the number, or may. Call it after the rows are read, so that it misses no change that came in between.
func (s *Service) addPending(x *Explanation, h numberHistory) error {
	erased, err := s.Repo.ErasedNumbers()
	if err != nil {
		return err
	}
	_, x.Erased = slices.BinarySearch(erased, h.number)
	all, err := s.Dispatcher.Pending()
	if err != nil {
		return err
	}
	listed := x.DND != nil && (x.DND.Until == "" || x.DND.Until >= x.Today)
	x.Pending = []batch.PendingChange{}
	for _, c := range all {
		released := slices.ContainsFunc(h.contacts, func(contact state.Contact) bool { return contact.Batch == c.Batch })
		var concerns bool
		switch {
		case c.Kind == batch.KindRemoval: // the batch's stored rows are gone, and perhaps its contacts
			concerns = x.Erased || !c.Hidden && (listed || released)
		case c.Kind == batch.KindErasure && x.Erased: // the state no longer knows whose it is
			concerns = true
		case markPending(x.Rows, c, listed):
			concerns = true
		case listed && c.Kind == batch.KindWithdrawal && !slices.ContainsFunc(x.Rows, func(row ExplainedRow) bool { return row.Batch == c.Batch }):
			r, err := s.Repo.Find(c.Batch)
			if err != nil {
				return err
			}
			concerns = released || r != nil && !r.HasFile()
		}
		if concerns {
			x.Pending = append(x.Pending, c)
		}
	}
	return nil
}

// markPending marks the rows that wait for a change, and reports whether there are any. An ok row of a listed number waits for a search.
func markPending(rows []ExplainedRow, c batch.PendingChange, listed bool) (found bool) {
	for i := range rows {
		row := &rows[i]
		if row.Batch == c.Batch && (row.OK && listed && c.Kind == batch.KindWithdrawal || slices.Contains(row.unconfirmed, dueChange{c.Sink, c.Table, c.Kind})) {
			row.Pending, found = true, true
		}
	}
	return found
}
