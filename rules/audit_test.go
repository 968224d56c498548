package rules

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/decimal128"
	"github.com/apache/arrow/go/v15/arrow/memory"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func texts(cells ...string) arrow.Array {
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	builder.AppendValues(cells, nil)
	return builder.NewArray()
}

func plainProfile() Profile {
	return Profile{Phone: Phone{Country: "CN"}, Cooldowns: []Cooldown{DefaultCooldown()}}
}

// judge audits columns against an empty state, and returns "phone tags" for each row.
func judge(profile Profile, places *Places, columns Columns) []string {
	rows := columns.Phone.Len()
	a := must(NewAudit(profile, Given{Places: places}, rows))
	check(a.Read(0, columns))
	check(a.Check())
	return verdictsOf(a)
}

func nothingKnown(a *Audit) Lookups {
	distinct := len(a.Numbers())
	return Lookups{Today: 1, Date: 1, DNDUntil: make([]arrow.Date32, distinct), Contacts: [][]uint8{make([]uint8, distinct)}}
}

func verdictsOf(a *Audit) []string {
	rows, v := len(a.numbers), a.Judge(nothingKnown(a))
	phones, tags := a.Phones(0, rows), v.Tags(0, rows)
	results := make([]string, rows)
	for i := range results {
		results[i] = strings.TrimSpace(strings.ReplaceAll(phones.ValueStr(i)+" "+tags.ValueStr(i), array.NullValueStr, ""))
	}
	return results
}

func checkPhoneCases(t *testing.T, table []byte) {
	t.Helper()
	for _, line := range strings.Split(strings.TrimSuffix(string(table), "\n"), "\n")[1:] {
		cell, want, _ := strings.Cut(line, "\t")
		if got := judge(plainProfile(), nil, Columns{Phone: texts(cell)})[0]; got != strings.TrimSpace(want) {
			t.Errorf("%q: got %q, want %q", cell, got, want)
		}
	}
}

func TestPhones(t *testing.T) { checkPhoneCases(t, must(os.ReadFile("testdata/phones.tsv"))) }

func TestOutsidePhoneCases(t *testing.T) {
	table, err := os.ReadFile("../../shared/cases/phones.tsv")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the outside test files are not here")
	}
	checkPhoneCases(t, must(table, err))
}

func TestThePlainMobileShortcutAgreesWithCleaning(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100000 {
		cell := strconv.AppendUint(nil, 1e10+random.Uint64N(1e10), 10)
		cell[random.IntN(11)] = byte(random.IntN(256))
		if quick, slow := readChinese(cell), readChinese(append(cell, ' ')); quick != slow {
			t.Fatalf("%q: %d, but %d with a space", cell, quick, slow)
		}
	}
}

func TestNumericCellsCountAsTheirWholeDigits(t *testing.T) {
	floats := array.NewFloat64Builder(memory.DefaultAllocator)
	floats.AppendValues([]float64{13800138000, math.NaN()}, nil)
	integers := array.NewInt64Builder(memory.DefaultAllocator)
	integers.AppendValues([]int64{8613800138000, 0}, []bool{true, false})
	decimals := array.NewDecimal128Builder(memory.DefaultAllocator, &arrow.Decimal128Type{Precision: 38, Scale: 18})
	decimals.Append(must(decimal128.FromString("13800138000", 38, 18)))
	decimals.AppendNull()
	for _, column := range []arrow.Array{floats.NewArray(), integers.NewArray(), decimals.NewArray()} {
		if got := judge(plainProfile(), nil, Columns{Phone: column}); !slices.Equal(got, []string{"+8613800138000", "missing"}) {
			t.Errorf("%s: %q", column.DataType(), got)
		}
	}
}

func TestListsTakeOtherCountries(t *testing.T) {
	numbers := must(must(NewListReader("cn")).Read(texts("+1 (415) 555-0100", "00852 2123 4567", "138 0013 8000", "+44 1")))
	if want := []uint64{14155550100, 85221234567, 8613800138000, badLength}; !slices.Equal(numbers, want) {
		t.Errorf("got %d, want %d", numbers, want)
	}
	if _, err := ParseNumber("13800138000", ""); !errors.Is(err, ErrNoCountry) {
		t.Errorf("a national number without a country: %v", err)
	}
}

func TestRegions(t *testing.T) {
	builder := must(NewPlacesBuilder("CN"))
	if err := builder.Add(texts("1380013", "138", "0755"), texts("广东", "北京", "广东"), texts("0755", "010", "0755")); err != nil {
		t.Fatal(err)
	}
	places := must(LoadPlaces(must(must(builder.Build()).MarshalBinary())))
	profile := plainProfile()
	profile.Region = Region{Province: "p", AreaCode: "a", Table: "table"}
	profile.Phone.Format = FormatNational
	for _, c := range [][4]string{
		{"13800138000", "广东省", "755", "13800138000"},
		{"13800138000", "Guangdong", "0755", "13800138000"},
		{"13800138000", "440000", "755.0", "13800138000"},
		{"13800148000", "11", "10", "13800148000"},
		{"75586123456", "44", "755", "075586123456"},
		{"13800138000", "广东", "020", "13800138000 region"},
		{"13800138000", "", "020", "13800138000 region"},
		{"13800138000", "", "0755", "13800138000 region_unknown"},
		{"13900138000", "广东", "0755", "13900138000 region_unknown"},
		{"138", "北京", "020", "length"},
	} {
		if got := judge(profile, places, Columns{texts(c[0]), texts(c[1]), texts(c[2])})[0]; got != c[3] {
			t.Errorf("%q: got %q", c, got)
		}
	}
}

func TestTheLongestPrefixWins(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	// With the digits 0 and 9 alone, prefixes nest and their ranges touch.
	digits := func(n int) string {
		text := []string{"3", "4"}[random.IntN(2)]
		for len(text) < n {
			text += []string{"0", "9"}[random.IntN(2)]
		}
		return text
	}
	for range 50 {
		table := map[string]string{}
		builder := must(NewPlacesBuilder("CN"))
		for i := range 400 {
			if prefix := digits(min(11, 1+random.IntN(14))); table[prefix] == "" {
				table[prefix] = fmt.Sprint("p", i%7)
				if err := builder.Add(texts(prefix), texts(table[prefix]), nil); err != nil {
					t.Fatal(err)
				}
			}
		}
		places := must(builder.Build())
		var numbers []uint64
		for range 1000 {
			numbers = append(numbers, digitsValue([]byte("86"+digits(10+random.IntN(2)))))
		}
		slices.Sort(numbers)
		found := make([]uint32, len(numbers))
		places.locate(found, numbers)
		for i, place := range found {
			prefix := E164(numbers[i])[3:]
			for prefix != "" && table[prefix] == "" {
				prefix = prefix[:len(prefix)-1]
			}
			if want := places.names.Provinces.find(table[prefix]); uint16(place>>16) != want {
				t.Fatalf("%d: province %d, want %d from prefix %q", numbers[i], place>>16, want, prefix)
			}
		}
	}
}

func TestTheFirstRowOfANumberIsNoDuplicate(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	cells := make([]string, 30000)
	for i := range cells {
		cells[i] = fmt.Sprint(13e9 + random.Uint64N([]uint64{5000, 5e7, 7e9}[i%3]))
	}
	seen := map[string]bool{}
	for i, got := range judge(plainProfile(), nil, Columns{Phone: texts(cells...)}) {
		if strings.HasSuffix(got, "duplicate") != seen[cells[i]] {
			t.Fatalf("row %d: %q", i, got)
		}
		seen[cells[i]] = true
	}
}

func TestNoAllocationPerRow(t *testing.T) {
	const rows = 120000
	columns := Columns{Phone: texts(slices.Repeat([]string{"13800138000", "＋８６ 139-0013-8000转12", "无", "011 15 2345-6789", "1,234.5", "2026年6月30日 12:00"}, rows/6)...)}
	profile := plainProfile()
	profile.Rules = []Rule{
		{Tag: "a", Column: "c", In: []string{"x"}, Length: &Length{Max: 50}, Unique: true, When: &When{Column: "c", NotIn: []string{"y"}}},
		{Tag: "b", Column: "c", Min: "1"}, {Tag: "c", Column: "c", Min: "date"},
	}
	for _, country := range []string{"CN", "AR"} {
		profile.Phone = Phone{Country: country, MobileOnly: true, Format: FormatNational}
		allocations := testing.AllocsPerRun(1, func() {
			a := must(NewAudit(profile, Given{}, rows))
			check(errors.Join(a.Read(0, columns), a.ReadOwn("c", 0, columns.Phone), a.Check()))
			a.Phones(0, rows)
		})
		if allocations > rows/20 {
			t.Errorf("%s: %v allocations for %d rows", country, allocations, rows)
		}
	}
}

func TestADictionaryIsJudgedOncePerValue(t *testing.T) {
	kind := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}
	indices := array.NewInt32Builder(memory.DefaultAllocator)
	indices.AppendValues([]int32{0, 1, 1, 0}, nil)
	column := array.NewDictionaryArray(kind, indices.NewArray(), texts("a", "bb"))
	calls := 0
	kernel := cellKernel[int]{judge: func(cell []byte) int { calls++; return len(cell) }}
	out := make([]int, 4)
	err := errors.Join(kernel.run(array.NewSlice(column, 0, 2), out[:2]), kernel.run(array.NewSlice(column, 2, 4), out[2:]))
	if err != nil || calls != 2 || !slices.Equal(out, []int{1, 2, 2, 1}) {
		t.Errorf("%d calls gave %v, %v", calls, out, err)
	}
}

func TestFreeDaySkipsLaterContactsToo(t *testing.T) {
	contacts := []Contact{{"nps", 100}, {"other", 250}}
	for cooldown, want := range map[Cooldown]arrow.Date32{
		{90, 1, ScopeAll}: 340, {90, 1, ScopeProfile}: 190, {90, 2, ScopeAll}: 100, {0, 1, ScopeAll}: 100,
	} {
		if got := FreeDay([]Cooldown{cooldown}, contacts, Contact{"nps", 100}); got != want {
			t.Errorf("%v: day %d, want %d", cooldown, got, want)
		}
	}
}
