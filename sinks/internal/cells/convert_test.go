package cells

import (
	"strings"
	"testing"
	"time"

	"sluice/sinks/internal/target"
)

func TestAValueFitsExactlyOrIsRefused(t *testing.T) {
	type T = target.Type
	text, long, double := T{Kind: target.Text}, T{Kind: target.Integer, Bits: 64}, T{Kind: target.Float, Bits: 64}
	money, date := T{Kind: target.Decimal, Precision: 5, Scale: 2}, T{Kind: target.Date}
	stamp, instant := T{Kind: target.Timestamp, Scale: 6}, T{Kind: target.Instant, Scale: 6}
	shanghai := time.FixedZone("", 8*60*60)
	for _, c := range []struct {
		from, to T
		zone     *time.Location
		in, want string // a want that starts with ! is part of the error
	}{
		{text, long, nil, "+007.0", "7"},
		{text, long, nil, "1.38E+10", "!plain digits"},
		{text, long, nil, "057188881234", "!leading zero"},
		{text, double, nil, " 057188881234.0", "!leading zero"},
		{text, money, nil, "010", "!leading zero"},
		{text, long, nil, "06", "6"},
		{text, long, nil, "000", "0"},
		{text, money, nil, "0012.50", "12.5"},
		{text, long, nil, "1-2", "!plain digits"},
		{text, long, nil, "9223372036854775808", "!64 bits"},
		{text, money, nil, "-.50", "-0.5"},
		{text, money, nil, "1000", "!more digits"},
		{text, money, nil, "0.005", "!more digits"},
		{text, double, nil, "0.10000000000000001", "0.1"},
		{text, double, nil, "0.00", "0"},
		{text, T{Kind: target.Text, MaxChars: 2}, nil, "广东", "广东"},
		{T{Kind: target.Binary}, text, nil, "\xff", "!UTF-8"},
		{long, double, nil, "9007199254740993", "!more digits"},
		{long, T{Kind: target.Integer, Bits: 32}, nil, "2147483648", "!32 bits"},
		{long, T{Kind: target.Boolean}, nil, "2", "!true, false"},
		{double, long, nil, "13800138000", "13800138000"},
		{double, money, nil, "12.34", "12.34"},
		{double, money, nil, "NaN", "!plain digits"},
		{double, T{Kind: target.Float, Bits: 32}, nil, "0.123456789", "!more digits"},
		{money, double, nil, "1", "!would be rounded"},
		{T{Kind: target.Boolean}, money, nil, "true", "1"},
		{date, stamp, nil, "2026年6月30日", "2026-06-30 00:00:00"},
		{date, long, nil, "20260630", "!not the same kind"},
		{stamp, date, nil, "2026-06-30 09:00", "!time of day"},
		{stamp, stamp, nil, "2026-06-30 09:00:00.0000001", "!more precise"},
		{stamp, instant, nil, "2026-06-30 09:00", "!set timezone"},
		{text, instant, nil, "2026-06-30 09:00", "!set timezone"},
		{text, instant, nil, "2026-06-30T09:00:00+08:00", "2026-06-30 01:00:00Z"},
		{stamp, instant, shanghai, "2026-06-30 09:00", "2026-06-30 01:00:00Z"},
		{instant, stamp, shanghai, "2026-06-30 20:00:00Z", "2026-07-01 04:00:00"},
	} {
		cell := target.Cell{Text: c.in}
		if c.from.Kind > target.Binary {
			cell, _ = parse(c.in, c.from, nil)
		}
		convert, err := Convert(c.from, target.Column{Type: c.to}, c.zone)
		if err == nil {
			err = convert(&cell)
		}
		if part, refused := strings.CutPrefix(c.want, "!"); refused != (err != nil) || refused && !strings.Contains(err.Error(), part) || !refused && Format(cell, c.to) != c.want {
			t.Errorf("%q as %+v is %q (%v), want %q", c.in, c.to, Format(cell, c.to), err, c.want)
		}
	}
}
