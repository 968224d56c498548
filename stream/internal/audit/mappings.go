package audit

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/settings"
)

const mappingPrefix = "mapping/"

func mappingKey(profile, sender string) string { return mappingPrefix + profile + "/" + sender }

// shown leaves out who else has set a mapping, if the repo is limited to a sender.
func (s *Service) shown(m settings.Mapping) settings.Mapping {
	if s.repo.Sender() != "" && m.Who != s.repo.Actor() {
		m.Who = ""
	}
	return m
}

// Mappings returns the remembered mappings of a sender, or of all if sender is empty.
func (s *Service) Mappings(sender string) ([]settings.Mapping, error) {
	sender = cmp.Or(s.repo.Sender(), sender)
	notes, err := s.repo.Store.Notes(mappingPrefix)
	all := []settings.Mapping{}
	for _, key := range slices.Sorted(maps.Keys(notes)) {
		var m settings.Mapping
		if err := json.Unmarshal(notes[key], &m); err != nil {
			return nil, err
		} else if sender == "" || sender == m.Sender {
			all = append(all, s.shown(m))
		}
	}
	return all, err
}

// RememberMapping makes a mapping hold for its sender's later lists, however they arrive. It takes the place of an earlier one.
func (s *Service) RememberMapping(m settings.Mapping) (_ settings.Mapping, err error) {
	m.Sender = cmp.Or(s.repo.Sender(), m.Sender)
	if m.Sender == "" {
		return m, fault.Code("sender_needed").Usagef("a mapping is remembered for one sender: name that")
	}
	m.Profile, _, err = s.config.Profile(m.Profile)
	if err := cmp.Or(err, batch.BatchOptions{Sender: m.Sender}.Validate(), settings.CheckMapping(m)); err != nil {
		return m, err
	}
	tx := s.repo.Begin()
	defer tx.End()
	m.Who, m.Time = s.repo.Actor(), tx.Time
	if err := tx.SetNote(mappingKey(m.Profile, m.Sender), m); err != nil {
		return m, err
	}
	tx.LogChange("mapping remember", m.Profile+"/"+m.Sender, "")
	return m, tx.Commit()
}

// ForgetMapping removes a mapping, and returns it. Its profile may have left the configuration.
func (s *Service) ForgetMapping(profile, sender string) (m settings.Mapping, err error) {
	sender = cmp.Or(s.repo.Sender(), sender)
	if profile == "" {
		if profile, _, err = s.config.Profile(""); err != nil {
			return m, err
		}
	}
	tx := s.repo.Begin()
	defer tx.End()
	key := mappingKey(profile, sender)
	if found, err := s.repo.Note(key, &m); err != nil {
		return m, err
	} else if !found {
		return m, fault.Code("no_such_mapping", "profile", profile, "sender", sender).
			New(fault.NotFound, "no mapping is remembered for sender %q of profile %q: sluice mapping list shows those that are", sender, profile)
	}
	if err := tx.SetNote(key, nil); err != nil {
		return m, err
	}
	tx.LogChange("mapping forget", m.Profile+"/"+m.Sender, "")
	return s.shown(m), tx.Commit()
}

// applyMapping gives the run the call's own names for the columns, or else the mapping that is remembered for its sender.
func (r *run) applyMapping() (err error) {
	m := settings.Mapping{Rename: r.Rename}
	if r.Rename == nil && r.Sender != "" {
		r.remembered, err = r.repo.Note(mappingKey(r.Profile, r.Sender), &m)
	}
	r.profile, r.preferredSheet = settings.WithMapping(r.profile, m, r.config.Flags)
	return err
}
