package numbering

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/nyaruka/phonenumbers"
)

var update = flag.Bool("update", false, "rewrite the tables from the library")

func planFrom(m *phonenumbers.PhoneMetadata) Plan {
	p := Plan{
		Country: m.GetId(), Code: int(m.GetCountryCode()), ExitPattern: m.GetInternationalPrefix(), TrunkPattern: m.GetNationalPrefixForParsing(),
		TrunkPrefix: m.GetNationalPrefix(), Transform: m.GetNationalPrefixTransformRule(), MobilesAreLikeFixed: m.GetSameMobileAndFixedLinePattern(),
		LocalLengths: m.GetGeneralDesc().GetPossibleLengthLocalOnly(),
	}
	for _, kind := range []*phonenumbers.PhoneNumberDesc{
		m.GetGeneralDesc(), m.GetMobile(), m.GetFixedLine(),
		m.GetPremiumRate(), m.GetTollFree(), m.GetSharedCost(), m.GetVoip(), m.GetPersonalNumber(), m.GetPager(), m.GetUan(), m.GetVoicemail(),
	} {
		p.Kinds = append(p.Kinds, Kind{kind.GetNationalNumberPattern(), kind.GetPossibleLength()})
	}
	for _, f := range m.GetNumberFormat() {
		lead, template := "", f.GetFormat()
		if leads := f.GetLeadingDigitsPattern(); len(leads) > 0 {
			lead = leads[len(leads)-1]
		}
		if rule, at := f.GetNationalPrefixFormattingRule(), strings.IndexByte(template, '$'); rule != "" {
			template = template[:at] + strings.Replace(rule, "$1", template[at:at+2], 1) + template[at+2:]
		}
		p.Formats = append(p.Formats, Format{lead, f.GetPattern(), template})
	}
	return p
}

func TestThePlansAreTheLibrarys(t *testing.T) {
	t.Parallel()
	collection, err := phonenumbers.MetadataCollection()
	mustSucceed(err)
	byCountry := map[string]Plan{}
	for _, m := range collection.GetMetadata() {
		byCountry[m.GetId()] = planFrom(m)
	}
	delete(byCountry, phonenumbers.REGION_CODE_FOR_NON_GEO_ENTITY)
	var lines bytes.Buffer
	for code := range 1000 {
		want := phonenumbers.GetRegionCodesForCountryCode(code)
		if slices.Contains(want, phonenumbers.REGION_CODE_FOR_NON_GEO_ENTITY) {
			want = nil
		}
		for _, country := range want {
			mustSucceed(json.NewEncoder(&lines).Encode(byCountry[country]))
		}
		if !*update && (!slices.Equal(Sharing(code), want) || slices.ContainsFunc(want, func(c string) bool { return !reflect.DeepEqual(PlanOf(c), byCountry[c]) })) {
			t.Errorf("the plans of %v differ from the library's: run this test with -update", want)
		}
	}
	if *update {
		mustSucceed(os.WriteFile("plans.jsonl", lines.Bytes(), 0o666))
	} else if len(Countries()) != len(byCountry) {
		t.Errorf("there are %d countries, and the library has %d", len(Countries()), len(byCountry))
	}
}

func TestThePlacesAreTheLibrarys(t *testing.T) {
	t.Parallel()
	number := &phonenumbers.PhoneNumber{CountryCode: new(int32(86)), NationalNumber: new(uint64)}
	eachPlace := func(stride int, visit func(prefix int, place string)) {
		ask := func(prefix, national int) {
			*number.NationalNumber = uint64(national)
			place, _ := phonenumbers.GetGeocodingForNumber(number, "zh") // a miss gives the country
			visit(prefix, place)
		}
		for code := 10; code < 1000; code++ {
			ask(code, code*1e8+62345678)
		}
		for prefix := 1300000; prefix < 2000000; prefix += stride {
			ask(prefix, prefix*1e4)
		}
	}
	if !*update {
		placeOf := ChinesePlaces()
		eachPlace(3, func(prefix int, want string) {
			if got := placeOf(prefix); got != want {
				t.Fatalf("%d is in %s, and the library says %s: run this test with -update", prefix, got, want)
			}
		})
		return
	}
	var file bytes.Buffer
	packer, err := gzip.NewWriterLevel(&file, gzip.BestCompression)
	mustSucceed(err)
	last := ""
	eachPlace(1, func(prefix int, place string) {
		if place != last {
			_, err := fmt.Fprintln(packer, prefix, place)
			mustSucceed(err)
		}
		last = place
	})
	mustSucceed(packer.Close())
	mustSucceed(os.WriteFile("china.txt.gz", file.Bytes(), 0o666))
}
