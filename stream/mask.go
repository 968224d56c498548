package stream

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"sluice/rules"
)

// This file keeps phone numbers out of what is only for looking at.

var longNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\p{Nd}(?:[ ().-]*\p{Nd}){8,}`) })

// mask hides the middle of whatever may be a phone number, for text that goes into an error.
func mask(text string) string {
	return longNumber().ReplaceAllStringFunc(text, func(number string) string {
		digits := []rune(number)
		return string(digits[:3]) + "****" + string(digits[len(digits)-2:])
	})
}

var (
	isoTime = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d:\d\d)?)?$`)
	})
	// The shortest local numbers have seven digits. People put any mark between them.
	manyDigits = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\p{Nd}(?:[^\pL\p{Nd}]{0,3}\p{Nd}){6,}`) })
)

func maskCell(text string) string {
	if isoTime().MatchString(text) {
		return text
	}
	return manyDigits().ReplaceAllStringFunc(text, maskDigits)
}

// maskDigits hides all but the first three and the last two, and at least four.
func maskDigits(text string) string {
	digits, seen := 0, 0
	for _, r := range text {
		if unicode.IsDigit(r) {
			digits++
		}
	}
	return strings.Map(func(r rune) rune {
		if !unicode.IsDigit(r) {
			return r
		}
		seen++
		if seen <= min(3, digits-6) || seen > digits-2 {
			return r
		}
		return '*'
	}, text)
}

// hideNumbers masks only what is a usable number, and so leaves other long codes whole.
func hideNumbers(text, country string) string {
	return manyDigits().ReplaceAllStringFunc(text, func(digits string) string {
		if number, err := rules.ParseNumber(digits, country); err == nil && rules.Fault(number) == "" && !isoTime().MatchString(text) {
			return maskDigits(digits)
		}
		return digits
	})
}

// maskNumbers leaves enough of a few numbers to tell them apart.
func maskNumbers(numbers []uint64) string {
	const most = 3
	if len(numbers) > most {
		return fmt.Sprintf("%d numbers", len(numbers))
	}
	var masked []string
	for _, number := range numbers {
		text := rules.E164(number)
		masked = append(masked, text[:max(len(text)-8, 2)]+"******"+text[len(text)-2:])
	}
	return strings.Join(masked, ", ")
}
