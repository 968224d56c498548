package stream_test

import (
	"fmt"
	"testing"

	"sluice/rules"
	"sluice/stream"
)

func TestResultsGoToTheBatchThatLastReleasedTheNumber(t *testing.T) {
	r := startRig(t).withProfile(func(p *stream.Profile) { p.Cooldowns[0].Days = 3 })
	r.submit("early", customers("广东", 0, 3))
	r.today = 10
	r.submit("late", customers("广东", 1, 3))
	content := fmt.Sprintf("phone,result,day\n13800000000,free,%[1]s\n13800000001,contacted,%[1]s\n13800000001,free,%[2]s\n13800000002,invalid,\n13800000003,dnd,%[1]s\n", date(9), date(10))
	tally := must(r.ImportResults(t.Context(), list("calls.csv", content), stream.ResultsOptions{OutcomeColumn: "result", DateColumn: "day"}))
	want(t, []any{tally.Results, tally.Problems, tally.New, tally.Known}, "[[{early 1 1 0} {late 0 1 1}] [{6 +8613800000003 not_in_batch}] 1 0]")
	want(t, []int{must(r.Receipt("early")).Contacts, must(r.Receipt("late")).Contacts}, "[2 1]")

	_, err := r.ImportResults(t.Context(), list("calls.csv", "phone,result\n13800000001,free\n"), stream.ResultsOptions{OutcomeColumn: "result", Profile: "plain"})
	wantError(t, err, "no batch had released any of its numbers")
}

func TestTheSameResultsDoNotFreeALaterRelease(t *testing.T) {
	r := startRig(t).withProfile(func(*stream.Profile) {})
	r.submit("first", customers("广东", 0, 1))
	want(t, r.report("free", "13800000000").Freed, "1")
	want(t, r.submit("second", customers("广东", 0, 2)).OK, "2")
	want(t, r.report("free", "13800000000").Freed, "0")
	want(t, r.submit("third", customers("广东", 0, 2)).Tags, "map[recent:2]")
}

func TestAnOutcomeThatProfilesDisagreeOnNeedsAProfile(t *testing.T) {
	r := startRig(t)
	plain := r.settings.Profiles["plain"]
	plain.Outcomes = map[string]string{"busy": "contacted"}
	r.settings.Profiles["plain"] = plain
	r.withProfile(func(p *stream.Profile) { p.Outcomes = map[string]string{"busy": "free"} }).submit("a", customers("广东", 0, 1))
	options := stream.ResultsOptions{OutcomeColumn: "result"}
	_, err := r.ImportResults(t.Context(), list("calls.csv", "phone,result\n13800000000,busy\n"), options)
	wantError(t, err, "choose one with --profile")
	options.Profile = "nps"
	want(t, must(r.ImportResults(t.Context(), list("calls.csv", "phone,result\n13800000000,busy\n"), options)).Freed, "1")
}

func TestADeadNumberIsTaggedForItsDays(t *testing.T) {
	r := startRig(t).withProfile(func(*stream.Profile) {})
	r.submit("first", customers("广东", 0, 2))
	r.report("invalid", "13800000000", "13800000001")
	r.report("free", "13800000000")      // changes nothing
	r.report("contacted", "13800000001") // it was alive after all
	want(t, *must(r.Explain(t.Context(), "13800000000", stream.ExplainOptions{Profile: "nps"})).Free[0].Date, date(180))
	r.today = 179
	want(t, r.submit("second", customers("广东", 0, 2)).Tags, "map[invalid:1]")
	r.today = 180
	want(t, r.submit("third", customers("广东", 0, 1)).OK, "1")
}

func TestOutcomesAreReportedByAnyGrouping(t *testing.T) {
	r := startRig(t).withProfile(func(p *stream.Profile) {
		p.Split, p.Report.By = rules.Split{"cati": 3, "web": 1}, []string{"province", rules.ChannelColumn}
	})
	r.submit("a", customers("广东", 0, 8))
	phones, channels := r.column("a", "ok", "phone"), r.column("a", "ok", rules.ChannelColumn)
	for i, phone := range phones {
		r.report("free", phone)
		if channels[i] == "web" {
			r.report("contacted", phone)
		}
	}
	var lines []any
	for _, g := range must(r.Report(t.Context(), stream.ReportOptions{By: []string{rules.ChannelColumn}})).Groups {
		lines = append(lines, g.Values[rules.ChannelColumn], g.OK, *g.Outcomes)
	}
	want(t, lines, "[cati 6 {0 6 0 0 0} web 2 {2 0 0 0 1}]")
	want(t, *must(r.Receipt("a")).Outcomes, "{2 6 0 0 0.25}")
}
