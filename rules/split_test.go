package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nyaruka/phonenumbers"
)

func TestEveryNumberInACell(t *testing.T) {
	const both = "+8613800000001 +8613800000002"
	cases := [][3]string{
		{"CN", "13800000001", "+8613800000001"},
		{"CN", "138 0000 0001 138 0000 0002", both},
		{"CN", "138-0000-0001 - 138-0000-0002", both},
		{"CN", "+86 138 0000 0001 (+86) 138 0000 0002", both},
		{"CN", "本人１３８０００００００１（家属13800000002）", both},
		{"CN", "13800000001.0;13800000002.0", both},
		{"CN", "0310-2345678 138 0000 0001", "+863102345678 +8613800000001"},
		{"CN", "0310-2345678-1 13800000001", "+863102345678 +8613800000001"},
		{"CN", "021-61234567转801/13800000001", "+862161234567 +8613800000001"},
		{"CN", "010-62345678/62345679、62345670", "+861062345678 +861062345679 +861062345670"},
		{"CN", "0310-2345678 / 2345679", "+863102345678 +863102345679"},
		{"CN", "13800000001/62345679", "+8613800000001 leftover"},
		{"CN", "13800000001,+852 5123 4567", "+8613800000001 +85251234567"},
		{"CN", "13800000001/1380000002", "+8613800000001 leftover"},
		{"CN", "13800000001 2024-01-15 10:30:00", "+8613800000001"},
		{"CN", "1380000000113800000002", "leftover"},
		{"CN", "110101199003071234", "leftover"},
		{"CN", "138****8000", ""},
		{"CN", "", ""},
		{"US", "(202) 555-0143 or 202.555.0144 x12", "+12025550143 +12025550144"},
		{"US", "202 555 0143 1 202 555 0144", "+12025550143 +12025550144"},
		{"GB", "020 7946 0958 07400 123456", "+442079460958 +447400123456"},
		{"DE", "030 1234 5678 / 0171 2345678", "+493012345678 +491712345678"},
	}
	for _, separator := range []string{"/", ",", "，", ";", "；", "、", "|", " ", "\n", "\t", "\\", "-", "+", "&", "或", " or ", "　"} {
		cases = append(cases, [3]string{"CN", "13800000001" + separator + "13800000002", both})
	}
	for _, c := range cases {
		numbers, leftover := must(NewListReader(c[0])).Split(nil, []byte(c[1]))
		var got []string
		for _, number := range numbers {
			got = append(got, E164(number))
		}
		if leftover {
			got = append(got, "leftover")
		}
		if strings.Join(got, " ") != c[2] {
			t.Errorf("%s %q: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestAnAreaCodeFromAnotherCell(t *testing.T) {
	for _, c := range [][4]string{
		{"US", "202", "5550143", "[12025550143]"},
		{"US", "202", "555-0143 or 555-0144", "[12025550143 12025550144]"},
		{"US", "202", "415 555 2671", "[14155552671]"},
		{"CN", "310", "2345678-1", "[863102345678]"},
		{"CN", "0310", "138 0013 8000", "[8613800138000]"},
		{"CN", "0310", "010-62345678", "[861062345678]"},
		{"CN", "0755", "2345678", "[]"},
		{"DE", "030", "12345678", "[493012345678]"},
		{"DE", "030", "0171 2345678", "[491712345678]"},
	} {
		if got, _ := must(NewListReader(c[0])).Split([]byte(c[1]), []byte(c[2])); fmt.Sprint(got) != c[3] {
			t.Errorf("%q: got %d", c, got)
		}
	}
}

func TestMentionsAreNotCodes(t *testing.T) {
	for _, c := range [][3]string{
		{"CN", "13800000001", "[8613800000001]"},
		{"CN", "家里 010-62345678，妻子１３８０００００００１", "[861062345678 8613800000001]"},
		{"CN", "2026-06-30 call 138 0000 0001", "[8613800000001]"},
		{"CN", "+44 20 7946 0958", "[442079460958]"},
		{"CN", "C1000000001", "[]"},
		{"CN", "2026-06-30T04:00:00.1234567Z", "[]"},
		{"CN", "9f13800000001ab4c0de9f12", "[]"},
		{"US", "2025550143", "[12025550143]"},
		{"US", "1000000001", "[]"},
	} {
		if got := must(NewListReader(c[0])).Mentions([]byte(c[1])); fmt.Sprint(got) != c[2] {
			t.Errorf("%q: got %d", c, got)
		}
	}
}

func TestChineseAreasAgreeWithTheLibrary(t *testing.T) {
	for code := 10; code < 1000; code++ {
		for _, local := range []string{"8234567", "82345678"} {
			if code >= 30 && code < 300 || code < 30 && len(local) == 7 {
				continue
			}
			text := fmt.Sprintf("0%d-%s", code, local)
			parsed, err := phonenumbers.Parse(text, china)
			want := err == nil && phonenumbers.GetNumberType(parsed) == phonenumbers.FIXED_LINE
			if got := readChinese([]byte(text)); usable(got) != want {
				t.Errorf("%s: got %d, and the library says %v", text, got, want)
			}
		}
	}
}

func FuzzSplit(f *testing.F) {
	f.Add("本人＋８６ 139-0013-8000转12 2024-1-2 010-62345678/62345679", uint8(0))
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		for _, number := range must(NewListReader([]string{"CN", "US", "DE"}[choice%3])).Numbers([]byte(text)) {
			if !usable(number) || number >= pow10[maxDigits] {
				t.Errorf("got %d", number)
			}
		}
	})
}
