package demo

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/stream"
)

const (
	monthProfile = "monthly"
	provinceRows = 300
)

// A Month is how the demo's survey month stands after its top-up.
type Month struct {
	Expected []stream.ExpectedList
	Quota    stream.Quota
	Checks   []Check
	Open     string // a batch that is left for the user to top up
}

// A province has sent its list for the month.
type province struct {
	sender, name string
	firstNumber  int
	dead         int // how many of its drawn numbers turn out to be dead
}

// provinces leaves out 四川, which the profile expects too.
func provinces() []province {
	return []province{{"gd", "广东", 13800200000, 40}, {"sh", "上海", 13800210000, 25}, {"bj", "北京", 13800100000, 0}}
}

func (p province) batch() string { return p.sender + "-1" }

func (p province) writeList(out io.Writer) error {
	list := []byte("customer_id,phone,province\n")
	for i := range provinceRows {
		list = fmt.Appendf(list, "%s%03d,%d,%s\n", strings.ToUpper(p.sender), i, p.firstNumber+i, p.name)
	}
	_, err := out.Write(list)
	return err
}

// playMonth submits the provinces' lists and their results, and tops up the first. It fails if a check does.
func (o Options) playMonth(ctx context.Context, engine *stream.Engine) (Month, error) {
	o.Step("Playing a survey month: three provinces send their lists, and the fourth is late")
	m := monthPlay{engine: engine.As("demo"), date: engine.Day(o.Now()), drawn: map[string]int{}}
	results := bytes.NewBufferString("phone,outcome\n")
	for _, p := range provinces() {
		numbers, err := m.submit(ctx, o.Folder, p)
		if err != nil {
			return Month{}, err
		}
		for i, number := range numbers {
			outcome := "contacted"
			if i < p.dead {
				outcome = "invalid"
			}
			fmt.Fprintf(results, "%s,%s\n", number, outcome)
		}
	}
	first := provinces()[0]
	o.Step(fmt.Sprintf("Importing the calls' results. %d numbers of %s are dead, and a top-up draws others", first.dead, first.batch()))
	list := stream.List{Name: "results.csv", Content: results}
	if _, err := m.engine.ImportResults(ctx, list, stream.ResultsOptions{Profile: monthProfile, OutcomeColumn: "outcome"}); err != nil {
		return Month{}, err
	}
	topUp, err := m.engine.TopUp(ctx, first.batch(), stream.TopUpOptions{Batch: first.sender + "-top-up", Date: m.date})
	if err != nil {
		return Month{}, err
	}
	if _, err := m.collect(ctx, topUp.Batch); err != nil {
		return Month{}, err
	}
	return m.check(ctx, topUp)
}

type monthPlay struct {
	engine *stream.Engine
	date   string         // of all its batches, in case the month ends meanwhile
	drawn  map[string]int // how often each number was released
	loaded int            // rows that the sink has confirmed
}

func (m *monthPlay) submit(ctx context.Context, folder string, p province) (numbers []string, _ error) {
	options := stream.RunOptions{BatchOptions: stream.BatchOptions{Profile: monthProfile, Sender: p.sender, Batch: p.batch(), Date: m.date}}
	if _, err := m.engine.Submit(ctx, stream.Arrival{Name: filepath.Join(folder, p.batch()+".csv")}, options, nil).Wait(); err != nil {
		return nil, err
	}
	return m.collect(ctx, p.batch())
}

// collect waits for a batch's load, and counts and returns the numbers that it released.
func (m *monthPlay) collect(ctx context.Context, batch string) (numbers []string, _ error) {
	standing, err := m.engine.Await(ctx, batch, time.Minute)
	if err != nil {
		return nil, err
	}
	m.loaded += loaded(standing.Receipt)
	var export bytes.Buffer
	if err := m.engine.Export(ctx, batch, "ok.csv", stream.RowsOK, stream.Writing{}, &export); err != nil {
		return nil, err
	}
	released, err := countValues(&export, "audit_phone")
	for number, times := range released {
		m.drawn[number] += times
	}
	return slices.Sorted(maps.Keys(released)), err
}

func (m *monthPlay) check(ctx context.Context, topUp stream.Receipt) (Month, error) {
	expected, err := m.engine.Expected(monthProfile, m.date)
	if err != nil {
		return Month{}, err
	}
	quotas, err := m.engine.Quotas(ctx, monthProfile, m.date)
	if err != nil {
		return Month{}, err
	}
	late, dead, twice := 0, 0, 0
	for _, list := range expected {
		if list.Late {
			late++
		}
	}
	for _, p := range provinces() {
		dead += p.dead
	}
	for _, times := range m.drawn {
		twice += times - 1
	}
	checks := []Check{
		{"provinces that are late", late, 1},
		{"places that dead numbers gave back", quotas[0].Total.GivenBack, dead},
		{"rows that the top-up drew", topUp.OK, provinces()[0].dead},
		{"numbers that were drawn twice", twice, 0},
		{"drawn rows that were loaded", m.loaded, quotas[0].Total.Drawn},
	}
	return Month{Expected: expected, Quota: quotas[0], Checks: checks, Open: provinces()[1].batch()}, firstFailure(checks)
}
