package rules

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nyaruka/phonenumbers"
)

// nearExamples returns the library's examples of a country, more or less changed, in the ways that they are dialled.
func nearExamples(random *rand.Rand, m *phonenumbers.PhoneMetadata, count int) (texts []string) {
	code := fmt.Sprint(m.GetCountryCode())
	exit := m.GetPreferredInternationalPrefix()
	if exit = strings.ReplaceAll(exit, "~", ""); allDigits([]byte(m.GetInternationalPrefix())) {
		exit = m.GetInternationalPrefix()
	}
	for len(texts) < count {
		example := phonenumbers.GetExampleNumberForType(m.GetId(), phonenumbers.PhoneNumberType(random.IntN(11)))
		if example == nil {
			continue
		}
		national := phonenumbers.GetNationalSignificantNumber(example)
		digits := []byte([]string{national, national, phonenumbers.NormalizeDigitsOnly(phonenumbers.Format(example, phonenumbers.NATIONAL)), national[min(3, len(national)-1):]}[random.IntN(4)])
		for range random.IntN(4) {
			at, digit := random.IntN(len(digits)), byte('0'+random.IntN(10))
			switch digits[at] = digit; random.IntN(8) {
			case 0:
				digits = append(digits, digit)
			case 1:
				digits = digits[:max(len(digits)-1, 1)]
			}
		}
		before := []string{"", "", m.GetNationalPrefix(), code, "+" + code, "+" + code + m.GetNationalPrefix(), exit + code, "+44"}[random.IntN(8)]
		if text := before + string(digits); !strings.HasPrefix(text, "00") || before == exit+code && exit != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

func TestEveryCountryAgreesWithTheLibrary(t *testing.T) {
	random, valid := rand.New(rand.NewPCG(5, 5)), 0
	for _, m := range must(phonenumbers.MetadataCollection()).GetMetadata() {
		if m.GetId() == china || plans()[m.GetId()] == nil {
			continue
		}
		c := must(findCountry(strings.ToLower(m.GetId())))
		for _, text := range nearExamples(random, m, map[bool]int{true: 40, false: 400}[testing.Short()]) {
			got := c.batchReader()([]byte(text))
			parsed, err := phonenumbers.Parse(text, m.GetId())
			if err == nil && strings.HasPrefix(text, "00"+c.code) && parsed.GetCountryCode() != m.GetCountryCode() { // it has taken part of the code for a way out
				parsed, err = phonenumbers.Parse("+"+text[2:], m.GetId())
			}
			if err != nil || !phonenumbers.IsValidNumberForRegion(parsed, m.GetId()) || len(phonenumbers.Format(parsed, phonenumbers.E164)) > 1+maxDigits {
				var wrongLength bool
				if err == nil && parsed.GetCountryCode() == m.GetCountryCode() {
					national := phonenumbers.GetNationalSignificantNumber(parsed)
					wrongLength = !slices.Contains(m.GetGeneralDesc().GetPossibleLength(), int32(len(national))) || len(c.code+national) > maxDigits
				}
				if usable(got) || err == nil && wrongLength != (got == badLength) {
					t.Fatalf("%s %s: got %d, and the library %v, %v", m.GetId(), text, got, parsed, err)
				}
				continue
			}
			valid++
			if want := phonenumbers.Format(parsed, phonenumbers.E164); E164(got) != want {
				t.Fatalf("%s %s: got %d, want %s", m.GetId(), text, got, want)
			}
			// An opt-out must meet the batch's number, from whichever country's list it comes.
			if own, foreign := c.readEntry([]byte(text)), (country{}).readEntry([]byte(E164(got))); own != got || foreign != got {
				t.Errorf("%s %s: it is %d, but %d and %d in lists", m.GetId(), text, got, own, foreign)
			}
			national := phonenumbers.NormalizeDigitsOnly(phonenumbers.Format(parsed, phonenumbers.NATIONAL))
			if digits := E164(got); strings.HasPrefix(digits, "+549") { // the library loses these area codes
				national = string(c.appendNational(nil, got))
				if !strings.HasPrefix(national, "0"+digits[4:6]) || !strings.HasSuffix(national, digits[8:]) {
					t.Fatalf("%s is dialled as %s", digits, national)
				}
			}
			if string(c.appendNational(nil, got)) != national {
				t.Fatalf("%s %s: it is dialled as %s, want %s", m.GetId(), text, c.appendNational(nil, got), national)
			}
			kind := phonenumbers.GetNumberType(parsed)
			if mobile := kind == phonenumbers.MOBILE || kind == phonenumbers.FIXED_LINE_OR_MOBILE; phonenumbers.GetRegionCodeForNumber(parsed) == m.GetId() && c.isMobile(got) != mobile {
				t.Fatalf("%s %s: mobile is not %v", m.GetId(), text, mobile)
			}
		}
	}
	if t.Logf("%d of the numbers of %d countries were valid", valid, len(plans())); valid < 10*len(plans()) {
		t.Error("too few")
	}
}

func TestOtherCountriesAsPeopleWriteThem(t *testing.T) {
	for _, c := range [][3]string{
		{"GB", "+44 (0)20 7946 0958 x12", "+442079460958"},
		{"GB", "13800138000", "length"},
		{"GB", "+8613800138000", "prefix"},
		{"US", "(415) 555-2671", "+14155552671"},
		{"US", "001 415 555 2671", "+14155552671"},
		{"US", "416 555 2671", "prefix"}, // Canada's
		{"IT", "06 4567 1234", "+390645671234"},
		{"AR", "011 15 2345-6789", "+5491123456789"},
		{"DE", "", "missing"},
	} {
		profile := plainProfile()
		if profile.Phone.Country = c[0]; judge(profile, nil, Columns{Phone: texts(c[1])})[0] != c[2] {
			t.Errorf("%q: got %q", c, judge(profile, nil, Columns{Phone: texts(c[1])}))
		}
	}
	list := must(must(NewListReader("US")).Read(texts("416 555 2671", "011 44 20 7946 0958", "0044 020 7946 0958", "+86 138 0013 8000", "+999 123 4567")))
	if want := []uint64{14165552671, 442079460958, 442079460958, 8613800138000, badPrefix}; !slices.Equal(list, want) {
		t.Errorf("the list is %d, want %d", list, want)
	}
}

func TestATableOfAnotherCountry(t *testing.T) {
	builder, profile := must(NewPlacesBuilder("IT")), plainProfile()
	check(builder.Add(texts("06", "+39 02"), texts("Lazio", "Lombardia"), nil))
	profile.Phone.Country, profile.Region = "IT", Region{Province: "p", Table: "table"}
	got := judge(profile, must(builder.Build()), Columns{Phone: texts("0645671234", "0212345678"), Province: texts("LAZIO", "Lazio")})
	if !slices.Equal(got, []string{"+390645671234", "+390212345678 region"}) {
		t.Error(got)
	}
}

func TestKnownPlaces(t *testing.T) {
	if !strings.Contains(string(must(os.ReadFile("../go.mod"))), "/"+KnownPlacesVersion+"\n") {
		t.Error("raise KnownPlacesVersion with the library, or states will keep its old places")
	}
	if testing.Short() {
		return
	}
	places, profile := must(KnownPlaces()), plainProfile()
	profile.Region = Region{Province: "p", AreaCode: "a"}
	for _, c := range [][4]string{
		{"13800138000", "北京市", "010", ""},
		{"13802880000", "Guangdong", "20", ""},
		{"13908000000", "510000", "028", ""},
		{"13909290000", "Shaanxi", "029", ""},
		{"13909290000", "Shanxi", "029", "region"},
		{"0974-8512345", "青海", "974", ""},
		{"0755-86123456", "44", "020", "region"},
		{"19912345678", "广东", "020", "region_unknown"},
	} {
		if _, got, _ := strings.Cut(judge(profile, places, Columns{texts(c[0]), texts(c[1]), texts(c[2])})[0], " "); got != c[3] {
			t.Errorf("%q: got %q", c, got)
		}
	}
	if codes := slices.Sorted(maps.Keys(places.names.Provinces)); len(codes) != 31 {
		t.Errorf("the provinces are %s", codes)
	}
}

func FuzzNumbers(f *testing.F) {
	f.Add("＋８６ 139-0013-8000转12", uint8(0))
	f.Add("011 15 2345-6789", uint8(1))
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		c := must(findCountry([]string{"CN", "AR", "BR", "GB", "US", "JP", "AG", "IT"}[choice%8]))
		if number, entry := c.batchReader()([]byte(text)), c.readEntry([]byte(text)); usable(number) && entry != number || entry >= pow10[maxDigits] {
			t.Errorf("%d in a batch, and %d in a list", number, entry)
		}
	})
}
