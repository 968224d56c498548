package rules

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"sluice/rules/cell"
)

func typed(kind arrow.DataType, values string) arrow.Array {
	column, _, err := array.FromJSON(memory.DefaultAllocator, kind, strings.NewReader(values), array.WithUseNumber())
	check(err)
	return column
}

func distinctPhones(rows int) (phones []string) {
	for row := range rows {
		phones = append(phones, fmt.Sprint(13800000000+row))
	}
	return phones
}

// start reads the columns in uneven pieces, the last first.
func start(profile Profile, given Given, phones []string, columns map[string]arrow.Array) (*Audit, error) {
	a := must(NewAudit(profile, given, len(phones)))
	err := a.Read(0, Columns{Phone: texts(phones...)})
	for _, name := range profile.Columns() {
		for end := len(phones); end > 0; end = end * 2 / 3 {
			err = errors.Join(err, a.ReadOwn(name, end*2/3, array.NewSlice(columns[name], int64(end*2/3), int64(end))))
		}
	}
	return a, errors.Join(err, a.Check())
}

// marks has an x for each row that a rule tags.
func marks(r Rule, given Given, columns ...arrow.Array) (found string) {
	profile := plainProfile()
	if r.Tag = "own"; r.Columns == nil && r.Column == "" {
		r.Column = "a"
	}
	profile.Rules = []Rule{r}
	for _, verdict := range verdictsOf(must(start(profile, given, distinctPhones(columns[0].Len()), map[string]arrow.Array{"a": columns[0], "b": columns[len(columns)-1]}))) {
		found += map[bool]string{true: "x", false: "."}[strings.HasSuffix(verdict, " own")]
	}
	return found
}

func TestEachCheck(t *testing.T) {
	text, shanghai := arrow.BinaryTypes.String, time.FixedZone("", 8*3600)
	given := Given{Date: cell.DayOf(time.Date(2026, 6, 30, 0, 0, 0, 0, time.UTC)), Conventions: cell.Conventions{Zone: shanghai}}
	june := Rule{Min: "date-29", Max: "2026/6/30"}
	for _, c := range []struct {
		rule   Rule
		kind   arrow.DataType
		values string
		want   string
	}{
		{Rule{Required: true}, text, `["a", "", " ", null, "0", "　"]`, ".xxx.x"},
		{Rule{Required: true}, arrow.PrimitiveTypes.Float64, `[0, "NaN", null]`, ".xx"},
		{Rule{In: []string{"CATI", "1"}}, text, `[" cati", "ｃａｔｉ", "cat", null, "1.0", "01", "10"]`, "..x..xx"},
		{Rule{In: []string{"1", "2.5"}, Required: true}, &arrow.Decimal128Type{Precision: 5, Scale: 2}, `["1", "2.5", "1.5", null]`, "..xx"},
		{Rule{NotIn: []string{"true"}}, arrow.FixedWidthTypes.Boolean, `[true, false, null]`, "x.."},
		{Rule{Length: &Length{2, 3}}, text, `["王", "王芳芳 ", "ab", "abcd", ""]`, "x..x."},
		{Rule{Length: &Length{2, 2}}, arrow.PrimitiveTypes.Int64, `[10, 100]`, ".x"},
		{Rule{Regex: `a|b\d`}, text, `["a", "b1", "ab1", "A", null]`, "..xx."},
		{Rule{Min: "0.1", Max: "1000"}, text, `["0.1", "0.09", "1,000", "1e3", "1000.01", "abc", "nan", ""]`, ".x..xxx."},
		{Rule{Max: "0.1"}, arrow.PrimitiveTypes.Float32, `[0.1, 0.11]`, ".x"},
		{Rule{Min: "-1", Max: "1"}, arrow.PrimitiveTypes.Int32, `[-2, -1, 1, 2, null]`, "x..x."},
		{june, text, `["2026-05-31", "2026年6月1日", "20260630", "2026-06-30T16:00:00Z", "30-JUN-26", "46203", "soon"]`, "x..x..x"},
		{june, arrow.PrimitiveTypes.Int64, `[20260531, 20260630]`, "x."},
		{june, arrow.FixedWidthTypes.Date32, `["2026-05-31", "2026-06-01", "2026-07-01"]`, "x.x"},
		{june, &arrow.TimestampType{Unit: arrow.Microsecond}, `["2026-06-01T00:00:00", "2026-06-30T23:59:59.999999", "2026-07-01T00:00:00"]`, "..x"},
		{june, arrow.FixedWidthTypes.Timestamp_ms, `["2026-05-31T15:59:59Z", "2026-05-31T16:00:00Z", "2026-06-30T16:00:00Z"]`, "x.x"},
		{Rule{Unique: true}, text, `["X", "x ", "X", "X", "Y", null, ""]`, ".xxx..."},
		{Rule{Column: PhoneColumn, Regex: `\+86\d+[02]`}, text, `["", "", ""]`, ".x."},
	} {
		column := typed(c.kind, c.values)
		indices := array.NewInt32Builder(memory.DefaultAllocator)
		var asText []string
		for row := range column.Len() {
			indices.Append(int32(row))
			asText = append(asText, string(exactText(column)(nil, row)))
		}
		encoded := array.NewDictionaryArray(&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: c.kind}, indices.NewArray(), column)
		for _, form := range []arrow.Array{column, encoded, texts(asText...)} {
			if got := marks(c.rule, given, form); got != c.want {
				t.Errorf("%s as %s: got %s, want %s", c.values, form.DataType(), got, c.want)
			}
		}
	}
}

func TestRulesOfSeveralColumns(t *testing.T) {
	a, b, both := texts("1", "1", "2", "1", "", "", "2", ""), texts("2", "2", "1", "", "1", "", "1", ""), []string{"a", "b"}
	lookup := Rule{Columns: both, Lookup: &Lookup{File: "master"}}
	master := must(NewMaster(plainProfile(), lookup))
	check(master.Add([]arrow.Array{typed(arrow.PrimitiveTypes.Float64, "[1, null]"), texts("2", "1")}))
	for want, r := range map[string]Rule{
		".x....x.": {Columns: both, Unique: true},
		"...xxx.x": {Columns: both, Required: true},
		"..xx..x.": lookup,
		"......x.": {Column: "a", Unique: true, When: &When{Column: "b", NotIn: []string{"2"}}},
		".....x.x": {Column: "a", Required: true, When: &When{Column: "b", In: []string{""}}},
	} {
		var given Given
		if r.Lookup != nil {
			given.Masters = map[int]*Master{0: master}
		}
		if got := marks(r, given, a, b); got != want {
			t.Errorf("%+v: got %s, want %s", r, got, want)
		}
	}
	byPhone := Rule{Column: PhoneColumn, Lookup: &Lookup{File: "master"}}
	master = must(NewMaster(plainProfile(), byPhone))
	check(master.Add([]arrow.Array{texts("138-0000-0001")}))
	if got := marks(byPhone, Given{Masters: map[int]*Master{0: master}}, texts("", "")); got != "x." {
		t.Error(got)
	}
}

func TestAmbiguousCellsAreNotJudged(t *testing.T) {
	for text, c := range map[string]struct {
		rule    Rule
		settles cell.Conventions
	}{"03/04/2026": {Rule{Min: "2026-04-01"}, cell.Conventions{DateOrder: "dmy"}}, "12,5": {Rule{Max: "13"}, cell.Conventions{Decimal: ","}}} {
		profile := plainProfile()
		c.rule.Tag, c.rule.Column = "own", "a"
		profile.Rules = []Rule{c.rule}
		_, err := start(profile, Given{}, distinctPhones(2), map[string]arrow.Array{"a": texts("", text)})
		if found, _ := errors.AsType[*AmbiguousCell](err); found == nil || found.Row != 2 || marks(c.rule, Given{Conventions: c.settles}, texts(text)) != "." {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestOnlyTextHasADecimalCommaAndOnlyPickedRowsAreAmbiguous(t *testing.T) {
	comma, r := Given{Conventions: cell.Conventions{Decimal: ","}}, Rule{Min: "100"}
	if got := marks(r, comma, typed(&arrow.Decimal128Type{Precision: 5, Scale: 3}, `["1.5"]`)) + marks(r, comma, texts("1.500")); got != "x." {
		t.Error(got)
	}
	r.When = &When{Column: "b", In: []string{"yes"}}
	if got := marks(r, Given{}, texts("1,5", "1"), texts("no", "yes")); got != ".x" {
		t.Error(got)
	}
	profile := plainProfile()
	r.Tag, r.Column = "own", "a"
	profile.Rules = []Rule{r}
	if _, err := start(profile, Given{}, distinctPhones(2), map[string]arrow.Array{"a": texts("1,5", "2,5"), "b": texts("no", "yes")}); err == nil || !strings.Contains(err.Error(), "row 2") {
		t.Error(err)
	}
}

func TestTagsKeepTheirOrderAndMayWarn(t *testing.T) {
	profile := plainProfile()
	profile.Rules = []Rule{{Tag: "z", Column: "a", In: []string{"1"}}, {Tag: "a", Column: "a", NotIn: []string{"3"}}, {Tag: "z", Column: "a", Required: true}}
	profile.Warn, profile.Sample = []string{"z"}, &Sample{Fraction: 0.01}
	got := verdictsOf(must(start(profile, Given{}, []string{"x", "13800000001"}, map[string]arrow.Array{"a": texts("3", "")})))
	if !slices.Equal(got, []string{"digits,z,a", "+8613800000001 z,unsampled"}) {
		t.Error(got)
	}
}

func TestTheSampleIsTheLowestLotsInAnyOrder(t *testing.T) {
	const rows = 3000
	random, profile := rand.New(rand.NewPCG(4, 4)), plainProfile()
	spellings := [][]string{{"广东", "Guangdong", "440000"}, {"北京市"}, {"", " "}}
	profile.Sample = &Sample{By: []string{"province", "sex"}, Size: 100, Seed: 7}
	given := Given{Quotas: []Quota{{[]string{"11", "M"}, 600}, {[]string{"西藏", "f"}, 5}}}
	var first []uint64
	for range 3 {
		var phones, provinces, sexes []string
		lots := map[int][]uint64{}
		for _, i := range random.Perm(rows) {
			phones, sexes = append(phones, fmt.Sprint(13800000000+i)), append(sexes, []string{"f", "m"}[i%2])
			provinces = append(provinces, spellings[i%3][i/6%len(spellings[i%3])])
			lots[i%6] = append(lots[i%6], uint64(8613800000000+i))
		}
		a := must(start(profile, given, phones, map[string]arrow.Array{"province": texts(provinces...), "sex": texts(sexes...)}))
		v := a.Judge(Lookups{Today: 1, Date: 20634, DNDUntil: make([]arrow.Date32, rows), Contacts: [][]uint8{make([]uint8, rows)}})
		var want []uint64
		for stratum, numbers := range lots {
			lot := func(number uint64) uint64 { return mix(mix(mix(7)^20260630) ^ number) }
			slices.SortFunc(numbers, func(x, y uint64) int { return slices.Compare([]uint64{lot(x)}, []uint64{lot(y)}) })
			want = append(want, numbers[:map[bool]int{true: 500, false: 100}[stratum == 1]]...)
		}
		if slices.Sort(want); first == nil {
			first = want
		}
		if !slices.Equal(v.Released(), want) || !slices.Equal(want, first) {
			t.Fatalf("%d were drawn, want %d", len(v.Released()), len(want))
		}
		if got := v.Strata(); len(got) != 7 || !reflect.DeepEqual([]Stratum{got[3], got[6]}, []Stratum{
			{Values: map[string]string{"province": "北京市", "sex": "m"}, Eligible: 500, Drawn: 500, Shortfall: 100}, {Values: map[string]string{"province": "西藏", "sex": "f"}, Eligible: 0, Drawn: 0, Shortfall: 5},
		}) {
			t.Errorf("%+v", got)
		}
	}
	if mix(0x9e3779b97f4a7c15) != 0xe220a8397b1dcdaf { // SplitMix64's first output from zero
		t.Error("the documented hash has changed")
	}
}

func TestASampleOfRepeatedNumbersHasItsSize(t *testing.T) {
	profile := plainProfile()
	profile.Warn, profile.Sample = []string{"duplicate"}, &Sample{Fraction: 0.25}
	verdicts := verdictsOf(must(start(profile, Given{}, slices.Repeat(distinctPhones(3), 100), nil)))
	if drawn := len(slices.DeleteFunc(verdicts, func(v string) bool { return strings.HasSuffix(v, TagUnsampled) })); drawn != 75 {
		t.Errorf("%d were drawn", drawn)
	}
	profile.Sample.By = []string{"a"}
	if _, err := start(profile, Given{}, distinctPhones(20000), map[string]arrow.Array{"a": texts(distinctPhones(20000)...)}); !errors.Is(err, errTooManyStrata) {
		t.Error(err)
	}
}
