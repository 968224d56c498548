package stream_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"sluice/stream"
)

// workbook takes each sheet's name, and then its rows with commas between the cells.
func (r *rig) workbook(name string, sheets ...[]string) string {
	book := excelize.NewFile()
	for _, lines := range sheets {
		must(book.NewSheet(lines[0]))
		for i, line := range lines[1:] {
			check(book.SetSheetRow(lines[0], fmt.Sprint("A", i+1), new(strings.Split(line, ","))))
		}
	}
	check(book.DeleteSheet("Sheet1"))
	check(book.SaveAs(r.path(name)))
	return r.path(name)
}

func asJSON(value any) string { return string(must(json.Marshal(value))) }

func wantCode(t *testing.T, err error, expected string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want %s", expected)
	}
	problem := stream.Classify(err)
	want(t, problem.Code+" "+asJSON(problem.Values), expected)
}

func (r *rig) sourceRows(batch string) (places []int64) {
	for _, row := range must(r.Page(context.Background(), batch, stream.PageOptions{Rows: "all"})).Rows {
		places = append(places, row.SourceRow)
	}
	return places
}

func TestARefusalHasItsCodeInTheErrorAndTheReceipt(t *testing.T) {
	r := startRig(t)
	for _, c := range []struct{ name, content, want string }{
		{"a.csv", "手机号,省份\n13800000001,广东\n", `missing_column {"column":"province","columns":["手机号","省份"]}`},
		{"a.csv", "a13800000001,name\nx,y\n", `no_phone_column {"columns":["a138****01","name"]}`},
		{"a.csv", "phone,province,area_code\n13800000001,\xb9\xe3,020\n", `wrong_encoding {"encoding":"UTF-8","line":2}`},
		{"a.csv", "phone,province,area_code\n\n13800000001,\"a,020\n", `bad_quote {"line":3}`},
		{"a.csv", "phone,province,area_code\n13800000001,a\n", `wrong_cell_count {"cells":2,"columns":3,"line":2}`},
		{"a.csv", strings.Repeat("a,", 1000) + "a\n", `too_many_columns {"limit":1000}`},
		{"a.png", "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", `not_a_table {"format":".png"}`},
		{"a.doc", "phone\n", `unknown_extension {"file":"a.doc"}`},
		{"a.jsonl", "{\"phone\": 1}\n[\n", `bad_json {"row":2}`},
	} {
		receipt, err := r.run(r.write(c.name, c.content), as("regional", ""))
		wantCode(t, err, c.want)
		want(t, receipt.Code+" "+asJSON(receipt.Values), c.want)
	}
}

func TestARowIsNamedByItsPlaceInItsFile(t *testing.T) {
	r := startRig(t).withHolds()
	must(r.run(r.workbook("a.xlsx", []string{"list", "June", "", "phone,name", "13800000001,a", "", "13800000001,b", "1,c"}), as("plain", "sheet")))
	want(t, r.sourceRows("sheet"), "[4 6 7]")
	duplicate := must(r.Explain(t.Context(), "13800000001", stream.ExplainOptions{})).Rows[1]
	want(t, fmt.Sprint(duplicate.Row, duplicate.SourceRow, " ", duplicate.Causes[0].Text), "2 6 row 4 has the same number")

	must(r.run(r.write("b.csv", "phone,province,area_code\n1,\"two\nlines\",020\n\n2,广东,020\n3,广东,020\n"), as("wary", "held")))
	must(r.Approve(t.Context(), "held", stream.ApproveOptions{}))
	want(t, r.sourceRows("held"), "[2 5 6]")
	must(r.run(r.write("c.parquet", asParquet([]row{{Phone: "1"}, {Phone: "2"}})), as("plain", "parquet")))
	want(t, r.sourceRows("parquet"), "[1 2]")

	r = toppedUpRig(t)
	var lines []int
	for _, phone := range r.column("more", "all", "phone") {
		lines = append(lines, int(phone[9]-'0')*10+int(phone[10]-'0')+2)
	}
	want(t, r.sourceRows("more"), fmt.Sprint(lines))
}

func TestAPreviewShowsTheStartOfAList(t *testing.T) {
	r := startRig(t)
	preview := func(path string) *stream.Preview {
		return must(r.Preview(t.Context(), stream.Arrival{Name: path}, as("regional", "")))
	}
	p := preview(r.write("a.csv", "六月名单\n联系方式,省份,area_code\n"+strings.Repeat("13800000001,广东,020\n", 20)))
	want(t, fmt.Sprint(p.Columns, len(p.Rows), p.Wanted), "[联系方式 省份 area_code] 8 [{phone phone -1} {province province 1} {area_code area_code 2}]")
	want(t, asJSON(p.Rows[0]), `{"source_row":3,"cells":["13800000001","广东","020"]}`)

	p = preview(r.write("a.parquet", asParquet([]row{{Phone: "13800000001"}})))
	want(t, asJSON(p.Rows), `[{"source_row":1,"cells":["13800000001",null,null]}]`)
	p = preview(r.write("a.csv", "13800000001,广东\n"))
	want(t, fmt.Sprint(p.Headerless, p.Columns, len(p.Rows)), "true [column_1 column_2] 1")
	want(t, preview(r.write("a.csv", "phone,province\n")).Refusal.Code, "no_rows")
	p = preview(r.workbook("a.xlsx", []string{"五月", "phone", "13800000001"}, []string{"六月", "phone", "13800000002"}))
	want(t, fmt.Sprint(p.Refusal.Code, p.Sheets), "several_sheets[五月 六月]")
	want(t, len(must(r.Receipts())), "0")
}

type countedReader struct {
	*strings.Reader
	read *int
}

func (c countedReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := c.Reader.ReadAt(p, offset)
	*c.read += n
	return n, err
}

func TestAPreviewDoesNotReadALargeListWhole(t *testing.T) {
	text, read := "phone,note\n"+strings.Repeat("13800000001,"+strings.Repeat("x", 500)+"\n", 200_000), 0
	part := stream.Part{Name: "a.csv", SectionReader: io.NewSectionReader(countedReader{strings.NewReader(text), &read}, 0, int64(len(text)))}
	must(startRig(t).Preview(t.Context(), stream.Arrival{Name: "a.csv", Parts: []stream.Part{part}}, as("plain", "")))
	if t.Log(read, "of", len(text)); read > len(text)/2 {
		t.Error("it has read most of the list")
	}
}

func TestAMappingHoldsForItsSendersLaterLists(t *testing.T) {
	r := startRig(t)
	must(r.RememberMapping(stream.Mapping{Profile: "regional", Sender: "gd", Sheet: "名单", PhoneColumn: "联系方式", Rename: map[string]string{"省": "province", "区": "area_code"}}))
	r.close()
	r.open()
	sheet := func(name, phone string) []string {
		return []string{name, "联系方式,省,区", phone + ",广东,0755"}
	}
	from := func(sender, batch string) stream.RunOptions {
		o := as("regional", batch)
		o.Sender = sender
		return o
	}
	two, other := r.workbook("two.xlsx", sheet("旧", "13800000001"), sheet("名单", "13800000002")), r.workbook("other.xlsx", sheet("七月", "13800000003"))
	must(r.run(two, from("gd", "two")))
	want(t, r.column("two", "ok", "audit_phone"), "[+8613800000002]")
	want(t, must(r.run(other, from("gd", "other"))).OK, "1")
	_, err := r.run(other, from("sh", "sh"))
	wantCode(t, err, `no_phone_column {"columns":["联系方式","省","区"]}`)

	r.Engine = must(r.With(r.settings.WithReading(stream.Reading{Sheet: "旧"})))
	must(r.run(two, from("gd", "flag")))
	want(t, r.column("flag", "ok", "audit_phone"), "[+8613800000001]")
	r.Engine = must(r.With(r.settings))

	want(t, fmt.Sprint(len(must(r.For("sh").Mappings("gd"))), len(must(r.For("gd").Mappings("")))), "0 1")
	_, err = r.For("sh").ForgetMapping("regional", "gd")
	wantCode(t, err, `no_such_mapping {"profile":"regional","sender":"sh"}`)
	must(r.ForgetMapping("regional", "gd"))
	_, err = r.run(other, from("gd", "forgotten"))
	wantError(t, err, "no phone column")
}

func TestACorrectionKeepsWhatItIsNotGiven(t *testing.T) {
	r := startRig(t)
	first := as("plain", "june")
	first.Sender, first.Date = "gd", date(-1)
	must(r.run(r.write("a.csv", customers("广东", 0, 10)), first))
	must(r.AddDND(t.Context(), []string{"13800000000"}, stream.DNDOptions{}))
	corrected := r.write("b.csv", customers("广东", 7, 5))
	correct := func(path, id, contacts string, dryRun bool) (stream.Receipt, error) {
		return r.run(path, stream.RunOptions{BatchOptions: stream.BatchOptions{Batch: id, Correct: true, Contacts: contacts, DryRun: dryRun}})
	}
	for _, id := range []string{"", "jnue"} {
		_, err := correct(corrected, id, "", false)
		wantCode(t, err, `no_such_batch {"batch":"`+id+`"}`)
	}
	_, err := correct(r.write("empty.csv", "phone\n"), "june", "", false)
	wantCode(t, err, "no_rows null")
	want(t, *must(correct(corrected, "june", "keep", true)).Difference, "{9 0 2}")
	want(t, *must(correct(corrected, "june", "free", true)).Difference, "{6 3 2}")
	got := must(correct(corrected, "june", "free", false))
	want(t, fmt.Sprintln(got.Profile, got.Sender, got.Date, got.OK, got.Warnings, len(must(r.Receipts()))), "plain gd 2026-06-29 5 [] 1\n")

	// Jobs that always pass --replace still work, and are told where it differs.
	for id, code := range map[string]string{"june": "date_or_sender_not_kept", "jnue": "nothing_replaced"} {
		loose := as("plain", id)
		loose.Replace = true
		want(t, must(r.run(corrected, loose)).CodedWarnings[0].Code, code)
	}
	want(t, must(r.run(r.path("empty.csv"), as("plain", "empty"))).CodedWarnings[0].Code, "batch_empty")
}

func TestAnUploadOutlastsItsReaders(t *testing.T) {
	r := startRig(t)
	discarded := 0
	keep := func() string { return r.As("li").KeepUpload(nil, func() { discarded++ }) }
	first := keep()
	_, _, err := r.As("wu").OpenUpload(first)
	wantCode(t, err, "no_such_upload null")
	_, release, err := r.As("li").OpenUpload(first)
	check(err)
	second := keep()
	want(t, discarded, "0")
	release()
	want(t, discarded, "1")
	must(r.Erase(t.Context(), "13800000001"))
	_, _, err = r.As("li").OpenUpload(second)
	wantCode(t, err, "no_such_upload null")
	want(t, discarded, "2")
}

func TestTimesThatLackAZoneAreRefusedBeforehand(t *testing.T) {
	r := startRig(t)
	r.settings.Timezone = ""
	r.configure()
	type served struct {
		Phone  string `parquet:"phone"`
		Served int64  `parquet:"served,timestamp(microsecond)"`
	}
	run := func(name, content string) error {
		o := as("plain", "")
		o.Sink, o.Table = "sqlite:"+r.path("crm.db"), "calls"
		_, err := r.run(r.write(name, content), o)
		return err
	}
	check(run("a.parquet", asParquet([]served{{"13800000001", 1}})))
	const local = "phone,served\n13800000002,\n13800000003,2026-06-30 09:00:00\n"
	wantCode(t, run("b.csv", local), `timezone_needed {"columns":["served"],"table":"calls"}`)
	wantCode(t, run("b.parquet", asParquet([]struct {
		Phone  string `parquet:"phone"`
		Served string `parquet:"served"`
	}{{"13800000002", "2026-06-30"}})), `timezone_needed {"columns":["served"],"table":"calls"}`)
	wantCode(t, run("c.csv", "phone,姓名\n13800000002,a\n"), `columns_not_in_table {"columns":["姓名"],"table":"calls"}`)
	want(t, len(must(r.Receipts())), "1")
	check(run("d.csv", "phone,served\n13800000004,2026-06-30 09:00:00+08:00\n"))
	r.settings.Timezone = "Asia/Shanghai"
	r.Engine = must(r.With(r.settings))
	check(run("b.csv", local))
}

func TestACorrectionGoesWhereItsBatchWent(t *testing.T) {
	r := startRig(t)
	first := as("plain", "june")
	first.Sink, first.Table = "sqlite:"+r.path("crm.db"), "calls"
	must(r.run(r.write("a.csv", customers("广东", 0, 3)), first))
	got := must(r.run(r.write("b.csv", customers("广东", 0, 2)), stream.RunOptions{BatchOptions: stream.BatchOptions{Batch: "june", Correct: true, Contacts: "free"}}))
	last := got.Deliveries[len(got.Deliveries)-1]
	want(t, fmt.Sprint(last.Table, last.Rows), "calls2")
}
