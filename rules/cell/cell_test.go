package cell

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func TestDates(t *testing.T) {
	c := Conventions{Zone: time.FixedZone("", 8*3600)}
	for _, text := range []string{
		"2026-06-30", "2026/6/30", "2026.6.30", "20260630", "20260630.0", "20260630235959", "2026年6月30日", "26年06月30号", " ２０２６－０６－３０ ", `="2026-06-30"`, "46203", "46203.75",
		"30-JUN-26", "30-6月 -26", "30 June 2026", "Jun 30, 2026", "2026-06-30 23:59", "2026-06-30T23:59:59.123", "2026/6/30 11:59 PM", "2026年6月30日 下午3:04",
		"30-JUN-26 01.02.03.000000 PM", "2026-06-29T16:00:00Z", "2026-06-29 11:00:00 -0500", "2026-07-01 00:29:00+08:30", "2026-06-29 04:00 PM UTC",
	} {
		if day, err := c.Day([]byte(text)); err != nil || day.FormattedString() != "2026-06-30" {
			t.Errorf("%q: %s, %v", text, day.FormattedString(), err)
		}
	}
	for _, text := range []string{"", "soon", "2026-02-30", "2026-13-01", "2026-06", "202606", "26630", "13800138000", "2026-06-30 or so", "2026-06-30-1", "Jun 2026"} {
		if day, err := c.Day([]byte(text)); !errors.Is(err, ErrUnreadable) {
			t.Errorf("%q: %s, %v", text, day.FormattedString(), err)
		}
	}
	for order, text := range map[string]string{"dmy": "30.06.2026", "mdy": "6/30/26 8:00", "ymd": "26/6/30"} {
		day, _ := Conventions{DateOrder: order}.Day([]byte(text))
		if _, err := c.Day([]byte(text)); !errors.Is(err, ErrDateOrder) || day.FormattedString() != "2026-06-30" {
			t.Errorf("%q: %s, %v", text, day.FormattedString(), err)
		}
	}
	if day, _ := c.Day([]byte("1969-12-31")); day != -1 {
		t.Error(day)
	}
}

func TestNumbers(t *testing.T) {
	for _, text := range []string{"-1234.5", " -1,234.50", "－１２３４．５", `="-1234.5"`, "-1.2345e3", "-1 234.5", "¥-1,234.50", "-1234.5 €"} {
		swapped := strings.NewReplacer(".", ",", ",", ".", "．", "，").Replace(text)
		point, _ := Conventions{}.Number([]byte(text))
		comma, _ := Conventions{Decimal: ","}.Number([]byte(swapped))
		if _, err := (Conventions{}).Number([]byte(swapped)); point != -1234.5 || comma != point || !errors.Is(err, ErrDecimalMark) {
			t.Errorf("%q: %v, %v, %v", text, point, comma, err)
		}
	}
	for _, text := range []string{"", "-", "inf", "0x10", "1_000", "1,23,4", "12 kg"} {
		if value, err := (Conventions{}).Number([]byte(text)); !errors.Is(err, ErrUnreadable) {
			t.Errorf("%q: %v, %v", text, value, err)
		}
	}
}

func FuzzCells(f *testing.F) {
	f.Add("2026年6月30日 下午3:04+08:00")
	f.Add("-1,234.50")
	f.Fuzz(func(t *testing.T, text string) {
		c := Conventions{DateOrder: "dmy"}
		if day, err := c.Day([]byte(text)); err == nil && day.ToTime().Year() >= 0 && day.ToTime().Year() < 1e4 {
			if again, err := c.Day([]byte(day.FormattedString())); again != day {
				t.Errorf("%s gave %s, %v", day.FormattedString(), again.FormattedString(), err)
			}
		}
		_, _ = c.Number([]byte(text))
		if key := Key(nil, []byte(text)); string(Key(nil, key)) != string(key) && strings.ToValidUTF8(text, "") == text {
			t.Errorf("%q is no key of its own", key)
		}
	})
}
