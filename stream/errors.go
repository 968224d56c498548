package stream

import "sluice/stream/internal/fault"

type (
	// A Kind says what the caller should do about an error.
	Kind = fault.Kind
	// An Error has a kind, and a message that can be shown to a user.
	Error = fault.Error
	// Values are the particulars of an error's code, by name.
	Values = fault.Values
	// Coded is a stable code with its values. Its methods make errors.
	Coded = fault.Coded
)

// The kinds of [Error].
const (
	Failed   = fault.Failed   // try again
	Usage    = fault.Usage    // fix the call or the configuration
	NotFound = fault.NotFound // name something that exists
	Refused  = fault.Refused  // fix the input; nothing was recorded
	// Unavailable means that a cluster cannot answer now. A change may have been recorded, and may be repeated.
	Unavailable = fault.Unavailable
)

// Classify returns the kind and message of err, which must not be nil.
func Classify(err error) *Error { return fault.Classify(err) }

// Code returns a cause. pairs alternates the names of its values and the values.
func Code(code string, pairs ...any) Coded { return fault.Code(code, pairs...) }
