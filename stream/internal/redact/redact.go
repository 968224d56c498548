package redact

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"sluice/rules"
	"sluice/sinks"
)

// Text hides the middle of anything that may be a phone number.
func Text(text string) string { return sinks.Redact(text) }

// Shorten cuts text to a length that fits in a message. The result shares no memory with text.
func Shorten(text string) string {
	if short := fmt.Sprintf("%.60s", text); len(short) < len(text) {
		return short + "…"
	}
	return strings.Clone(text)
}

// Excerpt makes a user's text fit to quote in a message: short, and without a whole number.
func Excerpt(text string) string { return Text(Shorten(text)) }

var (
	isoTime = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d:\d\d)?)?$`)
	})
	// Cells need a wider pattern than messages: a local number may have seven digits, with any marks between them.
	digitRun = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\p{Nd}(?:[^\pL\p{Nd}]{0,3}\p{Nd}){6,}`) })
	plainRun = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\p{Nd}{7,}`) })
)

// Cell hides every long run of digits in a cell, unless the cell is a date or a time.
func Cell(text string) string {
	if isoTime().MatchString(text) {
		return text
	}
	return digitRun().ReplaceAllStringFunc(text, Digits)
}

// Digits hides at least four digits of text. It leaves the last two, and up to three at the start.
func Digits(text string) string {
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

// Phones hides only usable phone numbers, so other long codes stay readable.
func Phones(text, country string) string {
	return digitRun().ReplaceAllStringFunc(text, func(digits string) string {
		if number, err := rules.ParseNumber(digits, country); err == nil && rules.Fault(number) == "" && !isoTime().MatchString(text) {
			return Digits(digits)
		}
		return digits
	})
}

// Name hides the usable phone numbers in an id, whatever digits are next to them. A date with a hash after it stays readable.
func Name(text, country string) string {
	return plainRun().ReplaceAllStringFunc(text, func(digits string) string { return Phones(digits, country) })
}

// Numbers lists up to three numbers with their middles hidden. For more, it gives their count.
func Numbers(numbers ...uint64) string {
	const most = 3
	if len(numbers) > most {
		return fmt.Sprintf("%d numbers", len(numbers))
	}
	var masked []string
	for _, number := range numbers {
		if rules.IsPerson(number) {
			masked = append(masked, "a person")
			continue
		}
		text := rules.E164(number)
		masked = append(masked, text[:max(len(text)-8, 2)]+"******"+text[len(text)-2:])
	}
	return strings.Join(masked, ", ")
}
