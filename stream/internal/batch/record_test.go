package batch

import (
	"testing"

	"sluice/stream/internal/settings"
)

func TestOtherNumbersAreAReplayOnlyUnderTheSameSettings(t *testing.T) {
	record := func(reading string) *Record {
		return &Record{Receipt: Receipt{File: "a.csv"}, Profile: &settings.Profile{}, Content: "same", Reading: reading}
	}
	first := record("by an earlier release")
	if err := first.CheckReplay(record("by this one"), false); err != nil {
		t.Error(err)
	}
	for name, change := range map[string]func(*Record){
		"phone column": func(r *Record) { r.Profile.Phone.Column = "other" },
		"encoding":     func(r *Record) { r.Profile.Input.Encoding = "gb18030" },
		"rename":       func(r *Record) { r.Profile.Rename = map[string]string{"other": "phone"} },
		"extension":    func(r *Record) { r.Receipt.File = "a.hive" },
	} {
		again := record("by this one")
		change(again)
		if first.CheckReplay(again, false) == nil {
			t.Errorf("another %s passed as a replay", name)
		}
	}
}
