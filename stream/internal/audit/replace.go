package audit

import (
	"cmp"
	"context"
	"slices"

	"sluice/rules"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// inherit completes the options of a correction from the batch that it replaces.
func (s *Service) inherit(o batch.BatchOptions) (batch.BatchOptions, error) {
	old, err := s.repo.Get(o.Batch)
	if err != nil {
		return o, err
	}
	o.Replace = true
	o.Profile, o.Sender, o.Date = cmp.Or(o.Profile, old.Receipt.Profile), cmp.Or(o.Sender, old.Receipt.Sender), cmp.Or(o.Date, old.Receipt.Date)
	return o, nil
}

// keepTargets returns the routes of a correction that names no target. They are the profile's, unless the batch went to a URL, or the profile has none.
func (s *Service) keepTargets(id string, configured []settings.Route) ([]settings.Route, error) {
	old, err := s.repo.Get(id)
	if err != nil {
		return nil, err
	}
	own := slices.DeleteFunc(slices.Clone(old.Targets()), func(d *batch.DeliveryState) bool { return d.Replaced })
	if len(configured) > 0 && !slices.ContainsFunc(own, func(d *batch.DeliveryState) bool { return d.Direct }) {
		return configured, nil
	}
	return s.dispatcher.RoutesOf(own)
}

// checkCorrection refuses an empty list in place of a batch, which is far more often a wrong file than a wish.
func (r *run) checkCorrection(in *prepared) error {
	if r.Correct && in.rows == 0 {
		return errNoRows
	}
	return nil
}

var errNoRows = fault.Code("no_rows").Refusef("it has a header and no rows: have it sent again, or use sluice batch undo to take a batch back")

// replacementWarnings says where Replace has not done what Correct would. Jobs that always pass --replace depend on both differences.
func (r *run) replacementWarnings(old *batch.Record, now batch.Receipt) []fault.Warning {
	switch {
	case !r.Replace || r.Correct:
	case old == nil:
		return []fault.Warning{fault.Code("nothing_replaced", "batch", now.Batch).
			Warnf("there was no batch %s to replace, so this is a new one: if the id is mistyped, undo it, and use sluice batch replace, which refuses an unknown id", now.Batch)}
	case r.Date == "" && old.Receipt.Date != now.Date, r.Sender == "" && old.Receipt.Sender != "":
		return []fault.Warning{fault.Code("date_or_sender_not_kept", "date", old.Receipt.Date, "sender", old.Receipt.Sender).
			Warnf("the version that it replaces had the date %s and the sender %q: to keep those, use sluice batch replace", old.Receipt.Date, old.Receipt.Sender)}
	}
	return nil
}

// compareWith says what becomes of the people that old has released, if the ascending numbers take their place. It returns nil if old's rows are purged.
func (r *run) compareWith(ctx context.Context, old *batch.Record, released []uint64) (*batch.Difference, error) {
	if old.Held != nil || old.Receipt.Status == batch.StatusUndone {
		return &batch.Difference{Join: len(released)}, nil
	}
	if err := r.repo.CatchUp(ctx, old.ID()); err != nil {
		return nil, err
	}
	b, err := r.repo.OpenVersion(old.Stored)
	if b == nil {
		return nil, err
	}
	defer b.Close()
	var before []uint64
	var phone []byte
	err = b.ScanVerdicts(ctx, func(v repo.Verdicts) error {
		for row := range v.OK.Len() {
			if v.OK.Value(row) && b.Overlay.KindOf(v.First+int64(row)) == "" {
				phone = v.Phones(phone[:0], row)
				number, _ := rules.ParseNumber(string(phone), b.Profile.Phone.Country) // a stored profile has a country
				before = append(before, number)
			}
		}
		return nil
	})
	slices.Sort(before)
	before = slices.Compact(before)
	stay := 0
	for _, number := range before {
		if _, found := slices.BinarySearch(released, number); found {
			stay++
		}
	}
	return &batch.Difference{Leave: len(before) - stay, Stay: stay, Join: len(released) - stay}, err
}
