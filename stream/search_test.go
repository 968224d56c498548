package stream_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"sluice/rules"
	"sluice/state"
	"sluice/stream"
)

func TestASearchCoversAllBatches(t *testing.T) {
	t.Parallel()
	r := rigWithBatches(t, 120).withHolds()
	hold := func(id, sender string) {
		options := as("wary", id)
		options.Sender = sender
		must(r.run(r.write("六月 List.csv", "phone,province,area_code\nnone,广东,0755\n"), options))
	}
	ids := func(o stream.BatchSearch) (ids []string) {
		for _, receipt := range must(r.SearchBatches(o)).Batches {
			ids = append(ids, receipt.Batch)
		}
		return ids
	}
	want(t, ids(stream.BatchSearch{Find: "FIRST"}), "[first]")
	hold("held", "gd") // the index is in use from here on
	hold("discarded", "sh")
	must(r.Undo("discarded", ""))
	must(r.Undo("b5", "keep"))

	want(t, ids(stream.BatchSearch{Status: "held,failed"}), "[held]")
	want(t, ids(stream.BatchSearch{Status: "undone"}), "[b5]")
	want(t, ids(stream.BatchSearch{Status: "discarded"}), "[discarded]")
	want(t, ids(stream.BatchSearch{Find: "list.csv 六月"}), "[held discarded]")
	want(t, ids(stream.BatchSearch{Profile: "wary", Last: 1}), "[discarded]")
	want(t, ids(stream.BatchSearch{From: date(1)}), "[]")
	want(t, ids(stream.BatchSearch{Offset: 120, Last: 100}), "[first b0]")
	want(t, ids(stream.BatchSearch{Offset: 500}), "[]")
	want(t, *must(r.SearchBatches(stream.BatchSearch{Find: "b11", Last: 1, Counts: true})).Counts, "{9 map[discarded:1 done:119 held:1 undone:1] 119 119 118 0}")
	want(t, ids(stream.BatchSearch{Sender: "gd"}), "[held]")
	want(t, *must(r.For("gd").SearchBatches(stream.BatchSearch{Counts: true})).Counts, "{1 map[held:1] 0 0 0 0}")
	want(t, must(r.For("gd").SearchBatches(stream.BatchSearch{Sender: "sh"})).Batches, "[]")
	_, err := r.SearchBatches(stream.BatchSearch{Status: "hold"})
	wantError(t, err, "choose from held")
}

func (r *rig) searchLog(o stream.LogOptions) string {
	var lines []string
	for _, c := range must(r.SearchChanges(context.Background(), o)).Changes {
		lines = append(lines, strings.Join([]string{c.Action, c.Subject, c.Numbers, c.Reason}, "|"))
	}
	return strings.Join(lines, "\n")
}

// rigWithOptOuts has two numbers that are masked alike.
func rigWithOptOuts(t *testing.T) *rig {
	r := startRig(t)
	must(r.AddDND(t.Context(), []string{"13800000100"}, stream.DNDOptions{Reason: "Complaint 投诉", Until: date(30)}))
	r.today++
	must(r.AddDND(t.Context(), []string{"13800000200"}, stream.DNDOptions{Reason: "moved"}))
	r.today++
	must(r.ImportDND(t.Context(), list("crm.csv", "phone,reason\n13800000100,by letter\n13900000000,\n"), stream.DNDOptions{Source: "crm"}))
	must(r.RemoveDND(t.Context(), []string{"13800000100", "13800000200"}, stream.DNDOptions{}))
	return r
}

func TestTheLogIsSearchedByNumberDateAndReason(t *testing.T) {
	t.Parallel()
	r := rigWithOptOuts(t)
	const first, second = "dnd add|+86138******00|+8613800000100|Complaint 投诉", "dnd add|+86138******00|+8613800000200|moved"
	const removal = "dnd remove|+86138******00, +86138******00|+8613800000100, +8613800000200|"
	want(t, r.searchLog(stream.LogOptions{Number: "138 0000 0200"}), removal+"\n"+second)
	want(t, r.searchLog(stream.LogOptions{Number: "13800000300"}), "")
	want(t, r.searchLog(stream.LogOptions{Find: "投诉 complaint"}), first)
	want(t, r.searchLog(stream.LogOptions{From: date(1), To: date(1)}), second)
	want(t, r.searchLog(stream.LogOptions{To: date(1) + "T19:59:59+08:00"}), first)
	want(t, r.searchLog(stream.LogOptions{Action: "dnd add", Offset: 1}), first)
	want(t, must(r.SearchChanges(t.Context(), stream.LogOptions{Last: 3})).More, "true")
	want(t, must(r.SearchChanges(t.Context(), stream.LogOptions{Last: 4})).More, "false")
	imports := must(r.SearchChanges(t.Context(), stream.LogOptions{Number: "13800000100", Find: "letter"})).Changes
	if len(imports) != 1 || imports[0].Action != "dnd import" {
		t.Errorf("the number's own reason finds %v, want its import", imports)
	}
	_, err := r.SearchChanges(t.Context(), stream.LogOptions{From: date(2), To: date(1)})
	wantError(t, err, "swap them")
}

func TestAMaskedLogConfirmsNoNumber(t *testing.T) {
	t.Parallel()
	r := rigWithOptOuts(t)
	want(t, r.searchLog(stream.LogOptions{Masked: true, Action: "dnd add"}), "dnd add|+86138******00||\ndnd add|+86138******00||")
	for _, words := range []string{"13800000100", "0100", "complaint"} {
		want(t, r.searchLog(stream.LogOptions{Masked: true, Find: words}), "")
	}
	for _, o := range []stream.LogOptions{{Number: "13800000100"}, {Number: "13800000300"}, {Person: "A"}} {
		o.Masked = true
		_, err := r.SearchChanges(t.Context(), o)
		wantError(t, err, "only someone who may see phone numbers")
	}
}

func TestAnErasureTakesTheNumberOutOfTheLog(t *testing.T) {
	t.Parallel()
	r := rigWithOptOuts(t)
	must(r.AddDND(t.Context(), []string{"13700000000"}, stream.DNDOptions{Reason: "as 13800000100 asked"}))
	must(r.Erase(t.Context(), "13800000100"))
	// The DND list has the time of the erasure anyway.
	want(t, r.searchLog(stream.LogOptions{Number: "13800000100"}), "erase|+86138******00||")
	want(t, r.searchLog(stream.LogOptions{Find: "13800000100"}), "")
	want(t, r.searchLog(stream.LogOptions{To: date(0)}), "dnd add|1 erased||")
	want(t, r.searchLog(stream.LogOptions{Action: "dnd remove"}), "dnd remove|+86138******00, 1 erased|+8613800000200|")
}

func TestALongOptOutIsFoundThroughTheDNDList(t *testing.T) {
	t.Parallel()
	r := startRig(t)
	var numbers []string
	for i := range 30 {
		numbers = append(numbers, fmt.Sprintf("138%08d", i))
	}
	must(r.AddDND(t.Context(), numbers, stream.DNDOptions{}))
	want(t, r.searchLog(stream.LogOptions{Number: numbers[17]}), "dnd add|30 numbers||")
}

// brackets is a language that shows what was translated.
type brackets struct{}

func (brackets) Term(kind, word string) string { return "<" + kind + " " + word + ">" }
func (brackets) Sentence(text string) string   { return "<" + text + ">" }

func TestADownloadOfRowsIsForPeople(t *testing.T) {
	t.Parallel()
	r := startRig(t).withProfile(func(*stream.Profile) {})
	r.submit("a", "phone,code\n13800138000,\"two\nlines\"\n\n13800138000,0755\n12,=1+1\n")
	var out strings.Builder
	check(r.DownloadRows(t.Context(), "a", "failed", stream.Download{Name: "a.csv", Language: brackets{}}, &out))
	want(t, out.String(), "\ufeff<column row>,<column reasons>,phone,code\n"+
		`5,<tag duplicate>,13800138000,"=""0755"""`+"\n6,<tag length>,12,'=1+1\n")
	out.Reset()
	check(r.DownloadRows(t.Context(), "a", "all", stream.Download{Name: "a.csv", Language: brackets{}}, &out))
	want(t, strings.Split(out.String(), "\n")[:3], "[\ufeff<column row>,<column reasons>,phone,code,<column audit_phone>,<column audit_ok> "+
		`2,,13800138000,"two lines","=""+8613800138000""",true]`)
	wantError(t, r.DownloadRows(t.Context(), "a", "failed", stream.Download{Name: "a.json", Language: brackets{}}, &out), "CSV, TSV or xlsx")

	out.Reset()
	check(r.Export(t.Context(), "a", "a.csv", "failed", stream.Writing{}, &out))
	want(t, out.String(), "phone,code,audit_phone,audit_tags,audit_ok\n13800138000,0755,+8613800138000,duplicate,false\n12,'=1+1,,length,false\n")
}

func TestADownloadOfAReportHasItsPassRateAndTotal(t *testing.T) {
	t.Parallel()
	r := startRig(t).withProfile(func(p *stream.Profile) {
		p.Sample, p.Report.By = &rules.Sample{Size: 2}, []string{"area"}
	})
	r.submit("a", "phone,area\n13800000001,010\n13800000002,010\n13800000003,010\n13800000004,010\n13800000005,010\nnone,\n")
	var out strings.Builder
	check(r.DownloadReport(t.Context(), stream.ReportOptions{By: []string{"area"}}, stream.Download{Name: "a.csv", Language: brackets{}}, &out))
	want(t, out.String(), "\ufeff<dimension area>,<column batches>,<column rows>,<column passed>,<column pass_rate>,<column released>,<tag digits>,<tag unsampled>\n"+
		"<cell blank>,1,1,0,0%,0,1,0\n"+`"=""010""",1,5,5,100%,2,0,3`+"\n<cell total>,1,6,5,83.3%,2,1,3\n")
}

func BenchmarkSearchOfTheLog(b *testing.B) {
	r := rigWithBatches(b, 2)
	line := must(json.Marshal(stream.Change{Time: firstDay, Who: "care", Action: "dnd add", Detail: "1 listed"}))
	for range 100_000 {
		seq := r.store.Seq() + 1
		note := state.Note{Key: fmt.Sprintf("logged/%020d", seq), Record: []byte(`{"numbers": "AQ=="}`)}
		check(r.store.Apply(state.Delta{Seq: seq, Log: line, Notes: []state.Note{note}}, nil))
	}
	for b.Loop() {
		must(r.SearchChanges(b.Context(), stream.LogOptions{Number: "13800138000"}))
	}
}
