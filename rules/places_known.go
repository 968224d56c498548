package rules

import (
	"strconv"
	"strings"

	"sluice/rules/internal/numbering"
)

// cityCodes has the area codes that are missing, ambiguous or out of date in libphonenumber's landline
// data. A city with several codes is listed without one.
const cityCodes = `天津22 重庆23 沈阳24 铁岭24 抚顺24 本溪24 武汉27 成都28 眉山28 资阳28 西安29 咸阳29 秦皇岛335 朔州349 太原351 开封371
延边433 通化435 合肥551 亳州558 舟山580 鹰潭701 襄樊710 神农架719 潜江728 长沙731 株洲731 湘潭731 汕头754 佛山757 崇左771 来宾772
贺州774 贵港775 内江832 贵阳851 遵义851 安顺851 日喀则892 那曲896 阿里897 金昌935 嘉峪关937 巢湖 莱芜 海西 伊犁`

// KnownPlaces returns libphonenumber's places in China.
func KnownPlaces() (*Places, error) {
	b, _ := NewPlacesBuilder(china)
	placeOf, areaCodes := numbering.ChinesePlaces(), map[string]string{}
	for code := 10; code < 1000; code++ {
		if place := placeOf(code); (code == 10 || code/10 == 2 || code >= 300) && provinceOf(place) != "" {
			areaCodes[place] = strconv.Itoa(code)
			b.addKnown(code, b.place(provinceOf(place), areaCodes[place]))
		}
	}
	places := map[string]uint32{}
	for prefix := 1300000; prefix < 2000000; prefix++ {
		place := placeOf(prefix)
		if _, seen := places[place]; !seen {
			places[place] = b.place(provinceOf(place), areaCodeOf(place, areaCodes))
		}
		if places[place] != 0 {
			b.addKnown(prefix, places[place])
		}
	}
	return b.Build()
}

// KnownPlacesVersion changes with the library's data.
const KnownPlacesVersion = "phonenumbers v1.8.1"

func (b *PlacesBuilder) place(province, areaCode string) uint32 {
	return uint32(b.names.Provinces.intern(province))<<16 | uint32(b.names.AreaCodes.intern(areaCode))
}

func (b *PlacesBuilder) addKnown(prefix int, place uint32) {
	r := b.rangeOf(strconv.AppendInt(nil, int64(prefix), 10))
	r.place = place
	b.prefixes = append(b.prefixes, r)
}

// provinceOf matches only the start of the name, because Qinghai has a place called 海南.
func provinceOf(place string) string {
	for line := range strings.Lines(provinces) {
		if code, names, _ := strings.Cut(line, " "); strings.HasPrefix(place, names[:strings.IndexByte(names, ' ')]) {
			return code
		}
	}
	return ""
}

func areaCodeOf(place string, ofLandlines map[string]string) string {
	for entry := range strings.FieldsSeq(cityCodes) {
		if city := strings.TrimRight(entry, "0123456789"); strings.Contains(place, city) {
			return entry[len(city):]
		}
	}
	return ofLandlines[place]
}
