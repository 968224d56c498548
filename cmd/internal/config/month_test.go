package config

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sluice/rules"
	"sluice/stream"
)

func TestEveryKeyOfASurveyMonthLoads(t *testing.T) {
	t.Setenv("HOOK", "http://127.0.0.1/hook")
	c, err := parse([]byte(`
sinks: {crm: {url: "sqlite:crm.db"}}
defaults:
  outcomes: {接通: contacted, 无人接听: free, 空号: invalid, 拒访: dnd}
profiles:
  nps:
    person: customer_id
    sample: {by: [province], size: 1000, per: month}
    split: {cati: 60, ivr: 30, web: 10}
    expect: {senders: [gd, sh], every: month, by: 5}
    rules: [{tag: no_shop, column: shop, lookup: {file: shops.xlsx, take: [shop_name]}}]
    report: {metrics: [{name: customers, distinct: customer_id}]}
    deliver: [{sink: crm, table: cati, when: {column: audit_channel, in: [cati]}}]
notify: [{url: "${HOOK}", on: [held, refused, failed, late, stuck]}]
`), "etc")
	if err != nil {
		t.Fatal(err)
	}
	want := stream.Profile{
		Profile: rules.Profile{
			Cooldowns: []rules.Cooldown{rules.DefaultCooldown()},
			Person:    "customer_id",
			Sample:    &rules.Sample{By: []string{"province"}, Size: 1000, Per: rules.Month},
			Split:     rules.Split{"cati": 60, "ivr": 30, "web": 10},
			Rules:     []rules.Rule{{Tag: "no_shop", Column: "shop", Lookup: &rules.Lookup{File: filepath.Join("etc", "shops.xlsx"), Take: []string{"shop_name"}}}},
			Report:    rules.Report{Metrics: []rules.Metric{{Name: "customers", Distinct: "customer_id"}}},
		},
		Outcomes: map[string]string{"接通": "contacted", "无人接听": "free", "空号": "invalid", "拒访": "dnd"},
		Expect:   &stream.Expect{Senders: []string{"gd", "sh"}, Every: rules.Month, By: "5"},
		Deliver:  []stream.Target{{Sink: "crm", Table: "cati", When: &rules.When{Column: "audit_channel", In: []string{"cati"}}}},
	}
	if got := c.Settings.Profiles["nps"]; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	hooks := []stream.Webhook{{URL: "http://127.0.0.1/hook", On: []string{"held", "refused", "failed", "late", "stuck"}}}
	if !reflect.DeepEqual(c.Settings.Notify, hooks) {
		t.Errorf("the webhooks are %+v", c.Settings.Notify)
	}
}

func TestAProfileKeepsReplacesOrRemovesTheMonthsDefaults(t *testing.T) {
	c, err := parse([]byte(`
defaults:
  person: customer_id
  split: {cati: 60, web: 40}
  expect: {senders: [gd], every: month, by: 5}
  invalid_days: 30
profiles:
  same:
  other: {person: account, split: {web: 0, ivr: 1}, expect: {senders: sh, every: week}, invalid_days: 0}
  none: {person: false, split: false, expect: false}
`), ".")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"same":  `"customer_id" map[cati:60 web:40] &{[gd] month 5} 30`,
		"other": `"account" map[ivr:1 web:0] &{[sh] week } 0`,
		"none":  `"" map[] <nil> 30`,
	} {
		p := c.Settings.Profiles[name]
		if got := fmt.Sprintf("%q %v %v %d", p.Person, p.Split, p.Expect, *p.InvalidDays); got != want {
			t.Errorf("%s has %s, want %s", name, got, want)
		}
	}
	if appended := c.Settings.Profiles["none"].Appended(); appended != nil {
		t.Errorf("without a split, the audit appends %q", appended)
	}
}

func TestASendersLookupIsBesideTheConfiguration(t *testing.T) {
	c, err := parse([]byte(`
senders: {gd: {rules: {tag: a, column: shop, lookup: gd.csv}}}
defaults: {senders: {sh: {rules: {tag: a, column: shop, lookup: sh.csv}}}}
profiles: {one: , two: }
`), "etc")
	if err != nil {
		t.Fatal(err)
	}
	for name, p := range c.Settings.Profiles {
		for _, sender := range []string{"gd", "sh"} {
			if file := p.From(sender).Rules[0].Lookup.File; file != filepath.Join("etc", sender+".csv") {
				t.Errorf("in %s, %s reads %s", name, sender, file)
			}
		}
	}
}

// wantErrorAtMark checks that a configuration is refused at the line with the comment "# here".
func wantErrorAtMark(t *testing.T, text, want string) {
	t.Helper()
	line := 1 + slices.IndexFunc(strings.Split(text, "\n"), func(line string) bool { return strings.HasSuffix(line, "# here") })
	_, err := parse([]byte(text), ".")
	if err == nil || !strings.HasPrefix(err.Error(), fmt.Sprintf("line %d: ", line)) || !strings.Contains(err.Error(), want) {
		t.Errorf("%s\ngave %v, want %q at line %d", text, err, want, line)
	}
}

func TestMistakesInAMonthsProfileHaveTheirLine(t *testing.T) {
	for keys, want := range map[string]string{
		"person: [a, b] # here":      "person must be a single value",
		"person: # here":             "person has no value",
		"person: audit_phone # here": "the column with the customer's id",

		"sample:\n size: 5\n per: year # here":       `sample.per is "year": it must be day, week, month or quarter`,
		"sample: {fraction: 0.5, per: month} # here": "a fraction is of each batch",
		"sample: {per: month} # here":                "needs a size",

		"split: [cati, web] # here":          "written as key: value",
		"split: true # here":                 "written as key: value",
		"split: {} # here":                   "split needs 1 to",
		"split: {cati: 0} # here":            "split needs 1 to",
		"split:\n cati: 1\n web: 0.4 # here": "must be a whole number",
		"split:\n cati: 1\n web: -1 # here":  "gives web the share -1",
		"split:\n cati: 1\n a b: 1 # here":   `the channel "a b"`,
		"split:\n cati: 1\n CATI: 1 # here":  "two spellings",

		"expect: {every: month} # here":                        "expect needs senders",
		"expect: {senders: gd} # here":                         "expect.every",
		"expect:\n senders: gd\n every: year # here":           `expect.every is "year"`,
		"expect:\n every: day\n senders: [gd, GD] # here":      "has GD twice",
		"expect:\n every: day\n senders: [a/b] # here":         "expect.senders",
		"expect:\n senders: gd\n every: month\n by: 32 # here": "from 1 to 31",
		"expect:\n senders: gd\n every: week\n by: fr # here":  "from 1 to 7",
		"expect:\n senders: gd\n every: day\n by: 5 # here":    "give a time",
		"expect:\n senders: gd\n evry: day # here":             `the nearest is "every"`,

		"outcomes:\n a: free\n b: dead # here": "contacted, free, invalid or dnd",
		"invalid_days: -1 # here":              "invalid_days is -1",
		"invalid_days: long # here":            "must be a whole number",

		"rules:\n- {tag: a, column: a, required: true}\n- {tag: b, column: b, lookup: {file: f, take: c, absent: true}} # here": "both take and absent",
		"rules: {tag: b, column: b, lookup: {file: f, take: audit_ok}} # here":                                                  "do not start with audit_",
		"rules: {tag: b, column: b, lookup: {take: c}} # here":                                                                  "needs a file",
		"rules: {tag: b, column: b, lookup: {file: f, absent: maybe}} # here":                                                   "true or false",
		"senders:\n sh:\n  rules: {tag: b, column: b} # here":                                                                   "it checks nothing",

		"report:\n metrics:\n - {name: a, count: rows}\n - {name: b, distinct: c, sum: c} # here": "it needs one of",
		"report: {metrics: {name: b, distinct: audit_channel}} # here":                            "in report.by",
	} {
		wantErrorAtMark(t, "profiles:\n nps:\n  phone: {country: CN}\n  "+strings.ReplaceAll(keys, "\n", "\n  "), want)
	}
}

func TestKeysThatContradictEachOtherHaveTheirProfilesLine(t *testing.T) {
	for keys, want := range map[string]string{
		"person: tel": "the column with the customer's id",
		"deliver: {sink: crm, table: t, when: {column: audit_channel, in: ivr}}": `audit_channel is never "ivr"`,
		"sample: {by: audit_channel, size: 5}":                                   "sample.by",
		"report: {metrics: [{name: a, distinct: c}, {name: b, ratio: [a, ok]}]}": "a ratio cannot use a distinct count",
	} {
		wantErrorAtMark(t, "sinks: {crm: {url: 'sqlite:a'}}\nprofiles:\n nps: {phone: {column: tel}, split: {cati: 1}, "+keys+"} # here", want)
	}
}

func TestMistakesInAWebhookHaveTheirLine(t *testing.T) {
	const hook = "- url: http://127.0.0.1/hook\n"
	for second, want := range map[string]string{
		"- url: 127.0.0.1/hook # here":           "starts with http://",
		"- on: held # here":                      "needs a url",
		"- url: ${SLUICE_TEST_UNSET} # here":     "empty or not set",
		hook + "  on: [held, done] # here":       `notify.on has "done"`,
		hook + "  on: [] # here":                 "an empty list",
		hook + "  body: '{{text}}' # here":       "must be JSON",
		hook + `  body: '["{{phone}}"]' # here`:  "the fields are",
		hook + "  stuck_after: 15 # here":        "such as 30s",
		hook + "  stuck_after: -1m # here":       "cannot be negative",
		hook + "  secret: [one, another] # here": "a single value",
	} {
		wantErrorAtMark(t, "notify:\n"+hook+second, want)
	}
}
