package sinks

import "testing"

func TestRedactHidesPhoneNumbers(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"Key (phone)=(13800138000) already exists": "Key (phone)=(138****00) already exists",
		"138-0013-8000":                       "138****00",
		"+86 138 0013 8000 or 139.0013.9001":  "+86 ****00 or 139****01",
		"(010) 6552-9988":                     "(010****88",
		"电话１３８００１３８０００":                       "电话１３８****００",
		"tel13800138000x":                     "tel138****00x",
		"192.168.100.200:5432 13800138000":    "192.168.100.200:5432 138****00",
		"138-0013-8000 (192.168.100.200)":     "138****00 (192.168.100.200)",
		"192.168.100.200:13800138000":         "192.168.100.200:138****00",
		"2026-03-01 138 0013 8000":            "2026-03-01 138****00",
		"13800138000 2026-03-01 09:30:00":     "138****00 2026-03-01 09:30:00",
		"2026-03-01 09:30:00 138-0013-8000":   "2026-03-01 09:30:00 138****00",
		"2026-03-01T09:30:00+8613800138000":   "2026-03-01T09:30:00+861****00",
		"not an address: 138.001.380.00":      "not an address: 138****00",
		"five groups: 10.23.45.67.89":         "five groups: 10.****89",
		"a date in a number: 138-2012-10-12":  "a date in a number: 138****12",
		"a number from a date: 2012-10-12345": "a number from a date: 201****45",
	} {
		if got := redactMessage(text); got != want {
			t.Errorf("redactMessage(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestRedactKeepsAddressesAndTimes(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"",
		"ORA-12899 in row 12345678",
		"dial tcp 192.168.100.200:1521: connection refused",
		"read tcp 172.16.254.101:54321->192.168.100.200:5432: i/o timeout",
		"127.0.0.1:5432 (127.0.0.1): dial error",
		"cannot reach 192.168.100.200.",
		"expired at 2026-03-01 09:30:00.123456789+08",
		"from 2026-03-01T09:30:00-05:00 to 2026-03-02T09:30:00Z",
		"list_2026-03-01 09:30 2026-03-02",
	} {
		if got := redactMessage(text); got != text {
			t.Errorf("redactMessage(%q) = %q, want it unchanged", text, got)
		}
	}
}

func TestRedactHidesANumberThatLooksLikeAnAddress(t *testing.T) {
	t.Parallel()
	if got := Redact("91.123.45.67"); got != "91.****67" {
		t.Errorf("got %q", got)
	}
}
