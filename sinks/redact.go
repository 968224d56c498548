package sinks

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

const (
	octetPattern = `(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`
	ipv4Pattern  = octetPattern + `(?:\.` + octetPattern + `){3}(?::\d{1,5}\b)?`
	datePattern  = `(?:19|20)\d\d-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])`
	clockPattern = `[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:[+-]\d\d(?::?\d\d)?\b)?`
)

var (
	// longNumber matches nine or more digits, with the marks that people write between them.
	longNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\p{Nd}(?:[ ().-]*\p{Nd}){8,}`) })
	// digitRun matches digits joined by dots or hyphens. Its group is the address or time that the run starts with, if any.
	digitRun = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:(` + ipv4Pattern + `|` + datePattern + `(?:` + clockPattern + `)?)|\p{Nd})(?:[.-]?\p{Nd})*`)
	})
)

// redactMessage is [Redact] for a database's message. IPv4 addresses, their ports, and ISO dates and times stay readable.
func redactMessage(text string) string {
	var out strings.Builder
	done := 0
	for _, match := range digitRun().FindAllStringSubmatchIndex(text, -1) {
		start, end, groupEnd := match[0], match[1], match[3]
		if groupEnd == end { // the whole run is an address or a time
			out.WriteString(Redact(text[done:start]))
			out.WriteString(text[start:end])
			done = end
		}
	}
	return out.String() + Redact(text[done:])
}

// Redact hides the middle of anything in text that may be a phone number: 138-0013-8000 becomes 138****00.
func Redact(text string) string {
	return longNumber().ReplaceAllStringFunc(text, func(number string) string {
		runes := []rune(number)
		return string(runes[:3]) + "****" + string(runes[len(runes)-2:])
	})
}

// A redactedError prints as one line with no whole phone number. A database may quote one from a row.
type redactedError struct{ error }

func (e redactedError) Error() string { return redactMessage(oneLine(e.error)) }
func (e redactedError) Unwrap() error { return e.error }

func oneLine(err error) string { return strings.Join(strings.Fields(fmt.Sprint(err)), " ") }
