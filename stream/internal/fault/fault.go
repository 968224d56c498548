package fault

import (
	"context"
	"errors"
	"strings"
	"syscall"

	"sluice/rules"
)

// A Kind says what the caller should do about an error.
type Kind string

// The kinds of [Error].
const (
	Failed   Kind = "failed"    // try again
	Usage    Kind = "usage"     // fix the call or the configuration
	NotFound Kind = "not_found" // name something that exists
	Refused  Kind = "refused"   // fix the input; nothing was recorded
	// Unavailable means that a cluster cannot answer now. A change may have been recorded, and may be repeated.
	Unavailable Kind = "unavailable"
)

// An Error has a kind, and a message that can be shown to a user.
type Error struct {
	Kind    Kind   `json:"kind"`
	Message string `json:"error"`
	// Code names the cause, and stays the same in later releases. Every refusal has one, and so has each mistake that the console allows.
	Code string `json:"code,omitempty"`
	// Values is a pointer, so that errors can be compared. It is nil if the code has none.
	Values *Values `json:"values,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// New is [Coded.New] for an error without a code of its own. It keeps the code of an error that it wraps.
func New(kind Kind, format string, args ...any) error { return Coded{}.New(kind, format, args...) }

// withCause lets [errors.Is] and [errors.As] find both the kind and the cause.
type withCause struct {
	error
	cause error
}

func (w withCause) Unwrap() []error { return []error{w.error, w.cause} }

// Usagef returns an error that blames the configuration, or a call that the console cannot make. Any other needs a [Code].
func Usagef(format string, args ...any) error { return New(Usage, format, args...) }

// Unavailablef returns an error that blames a cluster's brokers, its store, or a change of its leader.
func Unavailablef(format string, args ...any) error { return New(Unavailable, format, args...) }

// IsUnavailable reports whether err is of the kind [Unavailable].
func IsUnavailable(err error) bool { return err != nil && Classify(err).Kind == Unavailable }

// IsRefusal reports whether err blames the input.
func IsRefusal(err error) bool { return err != nil && Classify(err).Kind == Refused }

// Classify returns the kind, code and message of err, which must not be nil. It adds the next step to common system errors.
func Classify(err error) *Error {
	var known *Error
	switch message := err.Error(); {
	case errors.As(err, &known):
		return &Error{Kind: known.Kind, Message: message, Code: known.Code, Values: known.Values}
	case errors.Is(err, rules.ErrNoCountry):
		return &Error{Kind: Usage, Message: message, Code: Code("no_country").code}
	case IsDiskFull(err):
		// Parallel writes all fail in the same way, so the first line is enough.
		first, _, _ := strings.Cut(message, "\n")
		return &Error{Kind: Failed, Message: first + ": the disk is full, so free some space and try again"}
	case errors.Is(err, context.DeadlineExceeded):
		return &Error{Kind: Failed, Message: "the time ran out: try again, with a longer --timeout"}
	case errors.Is(err, context.Canceled):
		return &Error{Kind: Failed, Message: "interrupted: run the same command again"}
	default:
		return &Error{Kind: Failed, Message: message}
	}
}

// Message returns what [Classify] would show of err.
func Message(err error) string { return Classify(err).Message }

// IsDiskFull reports whether err comes from a full disk or an exhausted quota.
func IsDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
