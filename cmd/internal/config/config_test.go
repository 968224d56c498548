package config

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"sluice/rules"
	"sluice/stream"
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

func TestRulesAndSendersAddToWhatIsInherited(t *testing.T) {
	c, err := parse([]byte(`
senders: {gd: {input: {encoding: gbk, delimiter: "|"}, rename: {a: b}}}
defaults:
  rules: [{tag: x, unique: [a, b]}, {tag: y, column: a, length: 3}]
  sample: {size: 1}
  input: {sheet: one, encoding: utf-16le}
  rename: {A: c, d: e}
profiles:
  more:
    rules: {tag: y, column: a, lookup: master.csv}
    rename: {f: g}
    senders: {gd: {input: {delimiter: ";"}}}
  none: {rules: false, sample: false}
`), "etc")
	more, none := c.Settings.Profiles["more"], c.Settings.Profiles["none"]
	wantRules := []rules.Rule{{Tag: "x", Columns: []string{"a", "b"}, Unique: true}, {Tag: "y", Column: "a", Lookup: &rules.Lookup{File: filepath.Join("etc", "master.csv")}}}
	wantSender := stream.Sender{Input: stream.Input{Encoding: "gbk", Delimiter: ";", Sheet: "one"}, Rename: map[string]string{"a": "b", "d": "e", "f": "g"}}
	if err != nil || !reflect.DeepEqual(more.Rules, wantRules) || !reflect.DeepEqual(more.From("GD"), wantSender) || more.Sample == nil || none.Rules != nil || none.Sample != nil {
		t.Errorf("%+v, %+v, %v", more, none, err)
	}
}

func TestEveryExampleInTheDocsLoads(t *testing.T) {
	pages, _ := filepath.Glob("../../../docs/*.md")
	examples := 0
	for _, page := range append(pages, "../../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, example := range regexp.MustCompile("(?s)```ya?ml\n(.*?)```").FindAllSubmatch(text, -1) {
			for _, variable := range regexp.MustCompile(`\$\{(\w+)`).FindAllSubmatch(example[1], -1) {
				name, scheme := string(variable[1]), "postgres"
				if strings.Contains(name, "HOOK") {
					scheme = "https"
				}
				t.Setenv(name, scheme+"://localhost/"+name)
			}
			examples++
			if _, err := parse(example[1], "."); err != nil {
				t.Errorf("%s: %v in\n%s", page, err, example[1])
			}
		}
	}
	if examples < 5 {
		t.Errorf("only %d were found", examples)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"state: a\nprofile: {}":                                                   `line 2: the top level has no key "profile": the nearest is "profiles"`,
		"profiles:\n a:\n  phone: {contry: CN}":                                   `line 3: profiles.a.phone has no key "contry": the nearest is "country"`,
		"defaults: {cooldown: {days: 1.5}}":                                       "must be a whole number",
		"defaults: {cooldown: {days: }}":                                          "has no value",
		"defaults: {deliver: {types: {a: decimal(9,2)}}}":                         "write it in quotes",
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
		"sinks: {a: {url: 'postgres://db/a', health: {slowdown: 1}}}":             "health.slowdown is 1",
		"sinks: {a: {url: 'sqlite:a', health: {max: 4}}}":                         "both query and max",
		"sinks: {a: {url: 'sqlite:a', schedule: [{from: '22:00', to: '06:00'}]}}": "two different times and a rate",
		"defaults: {deliver: {sink: a, table: t}}":                                `there is no sink "a"`,
		"{sinks: {a: {url: 'sqlite:a'}}, defaults: {deliver: {sink: a, table: t, partitioned: true}}}":     "SQLite has no partitions",
		"{sinks: {a: {url: 'sqlite:a'}}, defaults: {deliver: [{sink: a, table: t}, {sink: a, table: T}]}}": "is a target twice",
		"defaults: {rules: [{tag: dnd, column: a, required: true}]}":                                       "that tag is built in",
		"defaults: {rules: [{tag: t, column: a}]}":                                                         "line 1: rule t: it checks nothing",
		"defaults: {rules: [{tag: t, column: a, regex: '('}]}":                                             "missing closing )",
		"defaults: {rules: [{tag: t, column: a, min: 5, max: date}]}":                                      "both must be numbers, or both dates",
		"defaults: {rules: [{tag: t, column: a, min: 03/04/2026}]}":                                        "is not a valid min or max",
		"defaults: {rules: [{tag: t, column: a, unique: [b]}]}":                                            "either a column or a list",
		"defaults: {sample: {size: 5, fraction: 0.5}}":                                                     "cannot have both",
		"defaults: {sample: {size: 5}, warn: unsampled}":                                                   "warn cannot hold",
		"defaults: {phone: {country: UK}}":                                                                 "such as CN, GB or US",
		"senders: {gd: {input: {encoding: gbx}}}":                                                          `sender gd: the encoding "gbx"`,
		"files: {a.csv: {format: xls}}":                                                                    `files: a.csv: the format "xls"`,
		"limits: {rows: 0}":                                                                                "limits.rows is 0",
	} {
		if _, err := parse([]byte(text), "."); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}
