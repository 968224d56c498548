package stream_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"sluice/stream"
)

func TestAFolderOfPartsIsTheSameAsOneFile(t *testing.T) {
	t.Parallel()
	r, rows := startRig(t), randomRows(1, 900, 2000)
	audit := func(path, out string) (stream.Receipt, error) {
		options := as("regional", "")
		options.DryRun, options.Out = true, r.path(out)
		return r.run(path, options)
	}
	must(audit(r.write("whole.csv", asCSV(rows)), "whole.parquet"))
	for name, content := range map[string]func([]row) string{
		"part-0000%d-x.snappy.parquet": func(rows []row) string {
			return asParquet(rows, parquet.MaxRowsPerRowGroup(200), parquet.BloomFilters(parquet.SplitBlockFilter(10, "phone")))
		},
		"00000%d_0":       func(rows []row) string { return asParquet(rows) },
		"part-0000%d.csv": asCSV,
	} {
		folder := "dt=20260701/" + name[:4] + name[len(name)-2:]
		check(os.MkdirAll(r.path(folder), 0o777))
		for i, part := range [][]row{rows[:500], nil, rows[500:]} {
			r.write(folder+"/"+fmt.Sprintf(name, i), content(part))
		}
		r.write(folder+"/"+fmt.Sprintf(name, 3), "")
		r.write(folder+"/.part-00000.crc", "x")
		if _, err := audit(r.path(folder), "parts.parquet"); err == nil || !strings.Contains(err.Error(), "has no _SUCCESS") {
			t.Errorf("%s without its marker gave %v", name, err)
		}
		r.write(folder+"/_SUCCESS", "")
		if receipt := must(audit(r.path(folder), "parts.parquet")); receipt.Date != "2026-07-01" || !slices.Equal(readVerdicts(r.path("parts.parquet")), readVerdicts(r.path("whole.parquet"))) {
			t.Errorf("%s gave other verdicts, or %+v", name, receipt)
		}
		other := map[bool]string{false: asParquet([]verdict{{}}), true: "phone,province,area_code\n"}[strings.HasSuffix(name, "csv")]
		r.write(folder+"/"+fmt.Sprintf(name, 4), other)
		if _, err := audit(r.path(folder), "parts.parquet"); err == nil || !strings.Contains(err.Error(), "of the first part") {
			t.Errorf("%s with other columns gave %v", name, err)
		}
	}
}

func TestJSONColumnsAreTextUnlessTheyHaveAType(t *testing.T) {
	t.Parallel()
	r := startRig(t)
	profile := r.settings.Profiles["plain"]
	profile.Input.Types = map[string]string{"N": "integer", "x": "float", "yes": "boolean", "amount": "decimal(38, 2)", "day": "date", "at": "timestamp", "seen": "timestamptz"}
	r.settings.Profiles["plain"] = profile
	r.configure()
	options := as("plain", "")
	options.DryRun, options.Out = true, r.path("out.csv")
	// The keys of the last row come after a whole row group.
	must(r.run(r.write("in.jsonl", strings.Repeat(`{"phone": null}`+"\r\n\n", 140_000)+`{"n": -9223372036854775808, "x": 0.1, "yes": true, "amount": -123456789012345678901234567890123456.7,`+
		`"day": "2026-06-30", "at": "2026-06-30 09:30:00.5", "seen": "2026-06-30T09:30:00+08:00", "Phone": 13800138000, "code": 1.50, "text": "\u5e7f\n"}`), options))
	want := "\n,,,,,,,,,,,missing,false\n13800138000,-9223372036854775808,0.1,true,-123456789012345678901234567890123456.70,2026-06-30,2026-06-30 09:30:00.5,2026-06-30 01:30:00Z,1.50,\"广\n\",+8613800138000,,true\n"
	if got := string(must(os.ReadFile(options.Out))); !strings.HasSuffix(got, want) {
		t.Errorf("it ends in %s", got[len(got)-300:])
	}
	for line, want := range map[string]string{
		`{"phone": 1, "amount": 0.001}`:               "cannot be held exactly as decimal",
		`{"phone": 1, "seen": "2026-06-30 09:30:00"}`: "cannot be held exactly as timestamptz",
		`{"phone": 1, "PHONE": 2}`:                    "twice",
		`{"phone": 1`:                                 "not one JSON object",
		`[{"phone": 1}]`:                              "not one JSON object",
		"{\"phone\": \"\xff\"}":                       "UTF-8",
	} {
		if _, err := r.run(r.write("in.jsonl", "{\"phone\": 2}\n"+line), options); err == nil || !strings.Contains(err.Error(), "line 2") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", line, err)
		}
	}
}
