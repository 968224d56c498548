package delimited

import (
	"bytes"
	"regexp"
	"sync"
)

// A spreadsheet shows these as they are. Excel writes a whole number of 12 digits with an exponent, and saves it so.
var harmless = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(-?(0|[1-9]\d{0,10})(\.\d+)?%?|\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d( [+-]\d\d:\d\d)?)?)$`)
})

// losesDigits reports whether a spreadsheet may read text as a number, a date or a sum that it then shows differently:
// 0755 as 755, +8613800138000 as 8.6138E+12, or 3-1 as the first of March. Such a text has no quote and no letter but E.
func losesDigits(text []byte) bool {
	const longestInFormula, longestExact = 255, len("0.") + 14
	if len(text) > longestInFormula || len(bytes.TrimLeft(text, "0123456789+-.,:/()% \teE")) > 0 || !bytes.ContainsAny(text, "0123456789") {
		return false
	}
	return !harmless().Match(text) || len(text) > longestExact && bytes.Contains(text, []byte("."))
}
