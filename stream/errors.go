package stream

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"sluice/rules"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/table"
)

// A Kind says what the caller should do about an error.
type Kind string

// The kinds of [Error].
const (
	Failed   Kind = "failed"    // try again
	Usage    Kind = "usage"     // mend the call or the configuration
	NotFound Kind = "not_found" // name something that exists
	Refused  Kind = "refused"   // mend the input; nothing was recorded
)

// An Error is fit to be shown to a user.
type Error struct {
	Kind    Kind   `json:"kind"`
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }

// Classify returns err, which is not nil, with its kind and a next step.
func Classify(err error) *Error {
	var known *Error
	switch message := err.Error(); {
	case errors.As(err, &known):
		return &Error{known.Kind, message}
	case errors.As(err, new(table.Refusal)):
		return &Error{Refused, message}
	case errors.Is(err, rules.ErrNoCountry), errors.As(err, new(formats.Mistake)):
		return &Error{Usage, message}
	case isDiskFull(err):
		// Side-by-side writes all fail alike, and one of them says enough.
		first, _, _ := strings.Cut(message, "\n")
		return &Error{Failed, first + ": the disk is full, so free some space and try again"}
	case errors.Is(err, context.DeadlineExceeded):
		return &Error{Failed, "the time ran out: try again, with a longer --timeout"}
	case errors.Is(err, context.Canceled):
		return &Error{Failed, "interrupted: run the same command again"}
	default:
		return &Error{Failed, message}
	}
}

func usage(format string, args ...any) error { return &Error{Usage, fmt.Sprintf(format, args...)} }

func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
