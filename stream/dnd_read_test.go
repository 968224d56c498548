package stream_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"strings"
	"testing"
	"time"

	"sluice/stream"
)

// dndList returns the entries as the export has them: the number, the reason and the last day.
func (r *rig) dndList() (entries [][]string) {
	var file bytes.Buffer
	check(r.ExportDND(context.Background(), "dnd.csv", stream.Writing{}, &file))
	for _, cells := range must(csv.NewReader(&file).ReadAll())[1:] {
		entries = append(entries, cells[:3])
	}
	return entries
}

func TestWhatAnImportReads(t *testing.T) {
	type typedRow struct {
		Phone    int64     `parquet:"phone"`
		Mobile   string    `parquet:"mobile,optional"`
		HasPhone bool      `parquet:"has_phone"`
		Added    time.Time `parquet:"added"`
		Tags     []string  `parquet:"tags,list"`
	}
	const flagged = "手机号,免打扰标志,失效日期\n13800000001,Y,\n13800000002,N,\n13800000003,y,2026-06-29\n13800000004,Y,2026-06-30\n"
	for _, c := range []struct {
		name, file, content, phoneColumn string
		options                          stream.DNDOptions
		// In listed, 1 stands for +8613800000001.
		listed, problems, unused, refusal string
	}{
		{name: "two columns", content: "姓名,手机号,备用手机号\n张三,13800000001,13800000002\n李四,,13800000003\n王五,13800000004,无\n", listed: "1; 2; 3; 4", unused: "姓名"},
		{name: "numbered columns", content: "name,phone,phone2,Tel (home)\nLi,13800000001,13800000002,13800000003\n", listed: "1; 2; 3", unused: "name"},
		{name: "only an unusual name", content: "客户手机;hotel\n13800000001;Ritz\n", listed: "1", unused: "hotel"},
		{name: "one cell", content: "phone\n13800000001/13800000002\n13800000003 13800000004\n", listed: "1; 2; 3; 4"},
		{name: "a cell too many", content: "name,phone\nLi,13800000001,13800000002\n", listed: "1; 2", unused: "name"},
		{name: "typos", content: "phone,phone2\n13800000001,138****0002\n13800000003/1380000004,\n,无\n", listed: "1; 3", problems: "2 digits; 3 digits; 4 digits"},
		{name: "elsewhere", content: "id,phone,note\n1000000001,13800000001,wife 13800000002\n2,13800000003,13800000003\n", listed: "1; 3", problems: "2 elsewhere", unused: "id note"},
		{name: "named columns", content: "a,b,phone\n13800000001,13800000002,13800000003\n", phoneColumn: "a,b", listed: "1; 2", problems: "2 elsewhere", unused: "phone"},
		{name: "a wrong name", content: "a,b\n13800000001,13800000002\n", phoneColumn: "a,c", refusal: `no column "c"`},
		{name: "ignored", content: "phone,agent_phone\n13800000001,13800000002\n", options: stream.DNDOptions{IgnoreColumns: "agent_phone"}, listed: "1", unused: "agent_phone"},
		{name: "a flag", content: flagged, refusal: `"免打扰标志" says "N" in row 3`},
		{name: "a flag that agrees", content: "phone,opt_out\n13800000001,1\n13800000002,TRUE\n", listed: "1; 2", unused: "opt_out"},
		{name: "an ignored flag", content: "phone,dnd\n13800000001,0\n", options: stream.DNDOptions{IgnoreColumns: "dnd"}, listed: "1", unused: "dnd"},
		{name: "when", content: flagged, options: stream.DNDOptions{When: "免打扰标志=Y"}, listed: "1; 4  2026-06-30"},
		{name: "yes in other words", content: "phone,dnd\n13800000001,Y\n13800000002,是\n", options: stream.DNDOptions{When: "dnd=y"}, listed: "1", problems: "3 when"},
		{name: "when fits nothing", content: flagged, options: stream.DNDOptions{When: "免打扰标志=J"}, refusal: "fits none"},
		{name: "when without values", content: flagged, options: stream.DNDOptions{When: "免打扰标志"}, refusal: "needs a column and its values"},
		{name: "other names", content: "phone,why,end\n13800000001,angry,2027-01-01\n", options: stream.DNDOptions{ReasonColumn: "why", UntilColumn: "end"}, listed: "1 angry 2027-01-01"},
		{name: "a contract's end", content: "phone,end_date\n13800000001,2020-01-01\n", listed: "1", unused: "end_date"},
		{name: "a missing column", content: "phone\n13800000001\n", options: stream.DNDOptions{UntilColumn: "end"}, refusal: "--until-column"},
		{name: "area", content: "区号,电话\n310,2345678\n0755,13800000001\n", options: stream.DNDOptions{AreaColumn: "区号"}, listed: "+863102345678; 1"},
		{name: "Excel's guards", content: "区号,电话\n=\"0310\",=\"2345678\"\n,=\"13800000001\"\n", options: stream.DNDOptions{AreaColumn: "区号"}, listed: "+863102345678; 1"},
		{name: "Hive's names", content: "t.tel,t.reason,t.until\n13800000001,angry,2027-01-01\n", listed: "1 angry 2027-01-01"},
		{name: "another table's until", content: "phone,contract.until\n13800000001,2020-01-01\n", listed: "1", unused: "contract.until"},
		{name: "pandas' names", content: "phone,phone.1\n13800000001,13800000002\n", listed: "1; 2"},
		{name: "a typo first", content: "1380000001\n13800000002\n", listed: "2", problems: "1 length"},
		{name: "two numbers first", content: "13800000001/13800000002\n13800000003\n", listed: "1; 2; 3"},
		{name: "two numbers in every line", content: "13800000001/13800000002\n", listed: "1; 2"},
		{name: "a delimiter after each number", content: "13800000001;\n13800000002;\n", listed: "1; 2"},
		{name: "no phone column", content: "customer\n13800000001\n", refusal: "--phone-column"},
		{name: "JSON", file: "a.jsonl", content: `{"phone":"13800000001"}` + "\n" + `{"phone":13800000002,"phone2":"13800000003"}`, listed: "1; 2; 3"},
		{name: "Parquet", file: "a.parquet", content: asParquet([]typedRow{{Phone: 13800000001, Mobile: "13800000002", Added: firstDay}}), listed: "1; 2", unused: "added tags"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, file := startRig(t), list(cmp.Or(c.file, "a.csv"), c.content)
			file.PhoneColumn = c.phoneColumn
			tally, err := r.ImportDND(context.Background(), file, c.options)
			if c.refusal != "" || err != nil {
				if err == nil || c.refusal == "" || !strings.Contains(err.Error(), c.refusal) || r.dndList() != nil {
					t.Fatalf("got %v and the list %q, want the refusal %q", err, r.dndList(), c.refusal)
				}
				return
			}
			var listed, problems []string
			for _, entry := range r.dndList() {
				listed = append(listed, strings.TrimSpace(strings.TrimPrefix(strings.Join(entry, " "), "+861380000000")))
			}
			for _, p := range tally.Problems {
				problems = append(problems, fmt.Sprint(p.Row, " ", p.Fault))
			}
			got := [...]string{strings.Join(listed, "; "), strings.Join(problems, "; "), strings.Join(tally.UnusedColumns, " ")}
			if want := [...]string{c.listed, c.problems, c.unused}; got != want || tally.Undecided != (c.problems != "") {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
