package config

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"sluice/rules"
)

func TestProfilesAmendTheDefaults(t *testing.T) {
	t.Setenv("DAYS", "030")
	c, err := parse([]byte(`
state: data
defaults:
  phone: {column: tel, country: CN}
  region: {province: province, table: regions.csv}
  cooldown: {days: "${DAYS}", max: 2}
profiles:
  same:
  amended: &amended {phone: {mobile_only: true}, cooldown: {scope: profile}, warn: region}
  merged: {<<: *amended, warn: [recent]}
  replaced: {region: false, cooldown: [{days: 7}, {max: 3}]}
`), "etc")
	if err != nil {
		t.Fatal(err)
	}
	phone, mobile := rules.Phone{Column: "tel", Country: "CN"}, rules.Phone{Column: "tel", Country: "CN", MobileOnly: true}
	region := rules.Region{Province: "province", Table: filepath.Join("etc", "regions.csv")}
	own := []rules.Cooldown{{Days: 30, Max: 2, Scope: "profile"}}
	for name, want := range map[string]rules.Profile{
		"same":     {Phone: phone, Region: region, Cooldowns: []rules.Cooldown{{Days: 30, Max: 2, Scope: "all"}}},
		"amended":  {Phone: mobile, Region: region, Cooldowns: own, Warn: []string{"region"}},
		"merged":   {Phone: mobile, Region: region, Cooldowns: own, Warn: []string{"recent"}},
		"replaced": {Phone: phone, Cooldowns: []rules.Cooldown{{Days: 7, Max: 1, Scope: "all"}, {Days: 90, Max: 3, Scope: "all"}}},
	} {
		if got := c.Settings.Profiles[name].Profile; !reflect.DeepEqual(got, want) {
			t.Errorf("%s is %+v, want %+v", name, got, want)
		}
	}
	if c.State != filepath.Join("etc", "data") {
		t.Errorf("the state is %s", c.State)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"state: a\nprofile: {}":                                                   `line 2: the top level has no key "profile": the nearest is "profiles"`,
		"profiles:\n a:\n  phone: {contry: CN}":                                   `line 3: profiles.a.phone has no key "contry": the nearest is "country"`,
		"defaults: {cooldown: {days: 1.5}}":                                       "must be a whole number",
		"defaults: {cooldown: {days: }}":                                          "has no value",
		"defaults: {cooldown: []}":                                                "cooldown is an empty list",
		"defaults: {cooldown: {scope: every}}":                                    "must be all or profile",
		"defaults: {warn: [dnd]}":                                                 `warn cannot hold "dnd"`,
		"defaults: {region: {province: p}, phone: {country: GB}}":                 "of China only",
		"defaults: {phone: {mobile_only: maybe}}":                                 "true or false",
		"state: ${SLUICE_TEST_UNSET}":                                             "SLUICE_TEST_UNSET, which is empty or not set",
		"state: a\nstate: b":                                                      "already defined",
		"state: a\n---\nstate: b":                                                 "after a line of ---",
		"timezone: Asia/Nowhere":                                                  "is not known",
		"sinks: {a: {url: 'mysql://db'}}":                                         "sink a: the URL must start with",
		"sinks: {a: {url: 'sqlite:a', timeout: 30}}":                              "such as 30s",
		"sinks: {a: {url: 'sqlite:a', health: {max: 4}}}":                         "both query and max",
		"sinks: {a: {url: 'sqlite:a', schedule: [{from: '22:00', to: '06:00'}]}}": "two different times and a rate",
		"defaults: {deliver: {sink: a, table: t}}":                                `there is no sink "a"`,
		"{sinks: {a: {url: 'sqlite:a'}}, defaults: {deliver: {sink: a, table: t, partitioned: true}}}":     "SQLite has no partitions",
		"{sinks: {a: {url: 'sqlite:a'}}, defaults: {deliver: [{sink: a, table: t}, {sink: a, table: T}]}}": "is a target twice",
		"limits: {rows: 0}": "limits.rows is 0",
	} {
		if _, err := parse([]byte(text), "."); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}
