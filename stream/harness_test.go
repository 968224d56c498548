package stream_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"
	"github.com/parquet-go/parquet-go"

	"sluice/rules"
	"sluice/state"
	"sluice/stream"
)

func TestMain(m *testing.M) {
	// The command line is parsed later, so it can still choose another seed.
	check(flag.Set("rapid.seed", "1"))
	check(flag.Set("rapid.nofailfile", "true"))
	debug.SetGCPercent(400) // the heap is tiny, and each small batch takes large buffers
	os.Exit(m.Run())
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

const regionTable = `prefix,province,area_code
138,广东,0755
1380001,广东,020
139,北京,010
10,北京,010
`

var firstDay = time.Date(2026, time.June, 30, 12, 0, 0, 0, time.UTC)

func date(day int) string { return firstDay.AddDate(0, 0, day).Format(time.DateOnly) }

// A rig is an engine on a state in memory, with a folder for files and a clock that stands still.
type rig struct {
	*stream.Engine
	store    *state.Store
	fs       vfs.FS
	folder   string
	settings stream.Settings
	today    int
}

func newRig(folder string, fs vfs.FS) *rig {
	r := &rig{fs: fs, folder: folder, settings: stream.DefaultSettings()}
	phone := rules.Phone{Country: "CN"}
	region := rules.Region{Province: "province", AreaCode: "area_code", Table: r.write("regions.csv", regionTable)}
	r.settings.Timezone, r.settings.Profiles = "UTC", map[string]stream.Profile{
		"plain":    {Profile: rules.Profile{Phone: phone, Cooldowns: []rules.Cooldown{rules.DefaultCooldown()}}},
		"regional": {Profile: rules.Profile{Phone: phone, Region: region, Cooldowns: []rules.Cooldown{{Days: 20, Max: 1, Scope: rules.ScopeProfile}}}},
		"frequent": {Profile: rules.Profile{Phone: phone, Warn: []string{"duplicate"}, Cooldowns: []rules.Cooldown{
			{Days: 10, Max: 1, Scope: rules.ScopeProfile}, {Days: 60, Max: 3, Scope: rules.ScopeAll},
		}}},
		"lenient": {Profile: rules.Profile{
			Phone: rules.Phone{Country: "CN", MobileOnly: true}, Region: region, Warn: []string{"recent", "region"},
			Cooldowns: []rules.Cooldown{{Days: 30, Max: 2, Scope: rules.ScopeAll}},
		}},
	}
	r.open()
	return r
}

// withHolds adds a profile that holds any batch with a failed row.
func (r *rig) withHolds() *rig {
	wary := r.settings.Profiles["regional"]
	wary.HoldAbove = new(0.0)
	r.settings.Profiles["wary"] = wary
	r.configure()
	return r
}

// withProfile adds or changes the profile nps, which starts as plain.
func (r *rig) withProfile(change func(*stream.Profile)) *rig {
	p, found := r.settings.Profiles["nps"]
	if !found {
		p = r.settings.Profiles["plain"]
	}
	change(&p)
	r.settings.Profiles["nps"] = p
	r.Engine = must(r.With(r.settings))
	return r
}

// want compares values as they print.
func want(t *testing.T, got any, expected string) {
	t.Helper()
	if text := fmt.Sprint(got); text != expected {
		t.Errorf("got\n%s\nwant\n%s", text, expected)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

// submit audits a CSV text under the profile nps.
func (r *rig) submit(batch, content string) stream.Receipt {
	return must(r.run(r.write(batch+".csv", content), as("nps", batch)))
}

// column returns one column of some exported rows.
func (r *rig) column(batch, rows, name string) (cells []string) {
	var out bytes.Buffer
	check(r.Export(context.Background(), batch, "rows.csv", rows, stream.Writing{Raw: true}, &out))
	lines := must(csv.NewReader(bytes.NewReader(bytes.TrimPrefix(out.Bytes(), []byte("\ufeff")))).ReadAll())
	for _, line := range lines[1:] {
		cells = append(cells, line[slices.Index(lines[0], name)])
	}
	return cells
}

// report imports one outcome for some numbers, without naming their batch.
func (r *rig) report(outcome string, phones ...string) *stream.Tally {
	content := "phone,result\n" + strings.Join(phones, ","+outcome+"\n") + "," + outcome + "\n"
	return must(r.ImportResults(context.Background(), list("results.csv", content), stream.ResultsOptions{OutcomeColumn: "result"}))
}

func startRig(t *testing.T) *rig {
	r := newRig(t.TempDir(), vfs.NewMem())
	t.Cleanup(r.close)
	return r
}

func (r *rig) open() {
	r.store = must(state.Open("/state", state.Options{FS: r.fs}))
	r.configure()
}

func (r *rig) configure() {
	r.Engine = must(stream.NewEngine(r.store, r.settings, func() time.Time { return firstDay.AddDate(0, 0, r.today) }))
}

func (r *rig) close() {
	r.Close()
	check(r.store.Close())
}

func (r *rig) path(name string) string { return filepath.Join(r.folder, name) }

func (r *rig) write(name, content string) string {
	check(os.WriteFile(r.path(name), []byte(content), 0o666))
	return r.path(name)
}

func (r *rig) run(path string, options stream.RunOptions) (receipt stream.Receipt, err error) {
	if wrongCall := r.Run(context.Background(), []string{path}, options, func(got stream.Receipt, problem error) { receipt, err = got, problem }); wrongCall != nil {
		return receipt, wrongCall
	}
	return receipt, err
}

func as(profile, batch string) stream.RunOptions {
	return stream.RunOptions{BatchOptions: stream.BatchOptions{Profile: profile, Batch: batch}}
}

func list(name, content string) stream.List {
	return stream.List{Name: name, Content: strings.NewReader(content)}
}

// dump is all that a user can learn of the state.
func (r *rig) dump(numbers ...string) string {
	var all bytes.Buffer
	encoder := json.NewEncoder(&all)
	for _, receipt := range must(r.Receipts()) {
		check(encoder.Encode(receipt))
		if receipt.Status == stream.StatusDone && !receipt.History {
			check(r.Export(context.Background(), receipt.Batch, "rows.csv", "", stream.Writing{}, &all))
		}
	}
	check(r.ExportDND(context.Background(), "dnd.csv", stream.Writing{}, &all))
	for _, number := range numbers {
		check(encoder.Encode(must(r.Explain(context.Background(), number, stream.ExplainOptions{}))))
	}
	return all.String()
}

type row struct {
	Phone    string `parquet:"phone,optional"`
	Province string `parquet:"province,optional,dict"`
	AreaCode string `parquet:"area_code,optional"`
}

type verdict struct {
	Phone  string `parquet:"phone,optional"`
	Number string `parquet:"audit_phone,optional"`
	Tags   string `parquet:"audit_tags,optional"`
	OK     bool   `parquet:"audit_ok"`
}

func asCSV(rows []row) string {
	var text strings.Builder
	text.WriteString("id,phone,province,area_code\n")
	for i, r := range rows {
		fmt.Fprintf(&text, "%d,%s,%s,%s\n", i, r.Phone, r.Province, r.AreaCode)
	}
	return text.String()
}

func asParquet[Row any](rows []Row, options ...parquet.WriterOption) string {
	var file strings.Builder
	check(parquet.Write(&file, rows, options...))
	return file.String()
}

// readVerdicts uses none of sluice's readers.
func readVerdicts(path string) (verdicts []verdict) {
	if filepath.Ext(path) == ".parquet" {
		return must(parquet.ReadFile[verdict](path))
	}
	lines := must(csv.NewReader(bytes.NewReader(must(os.ReadFile(path)))).ReadAll())
	for _, cells := range lines[1:] {
		cell := func(name string) string { return cells[slices.Index(lines[0], name)] }
		verdicts = append(verdicts, verdict{cell("phone"), cell("audit_phone"), cell("audit_tags"), cell("audit_ok") == "true"})
	}
	return verdicts
}
