package delimited

import (
	"strings"
	"testing"
)

func TestOnlyCellsThatASpreadsheetChangesAreKeptAsText(t *testing.T) {
	for text := range strings.SplitSeq("0755|00|+8613800138000|861380013800|440301199001011234|+86-138-0013-8000|3-1|2026-06|1/2|12:30|1E5|(20)|1,234| 7|0.12345678901234567", "|") {
		if !losesDigits([]byte(text)) {
			t.Errorf("%q is left to the spreadsheet", text)
		}
	}
	for text := range strings.SplitSeq(`|0|-5|13800138000|12.50|0.25|83.3%|2026-06-30|2026-06-30 12:00:00|广东|E|-|A01|1"&A1&"|=1`, "|") {
		if losesDigits([]byte(text)) {
			t.Errorf("%q becomes a formula", text)
		}
	}
}
