package fault

import (
	"errors"
	"fmt"
)

// Values are the particulars of an error, by name: texts, numbers and lists of texts. Like a message, they never hold a whole phone number.
type Values map[string]any

// Coded is a stable code with its values, from which a program or the console can word an error in its own way.
type Coded struct {
	code   string
	values *Values
}

// Code returns a cause. pairs alternates the names of its values and the values.
// The code and the names must be literals, because a test finds them and compares them with the console's texts.
func Code(code string, pairs ...any) Coded {
	if len(pairs) == 0 {
		return Coded{code: code}
	}
	values := Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		values[fmt.Sprint(pairs[i])] = pairs[i+1]
	}
	return Coded{code, &values}
}

// New formats an error of a kind, as [fmt.Errorf] does. The message is for the command line, and should end with the next step.
func (c Coded) New(kind Kind, format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	marked := &Error{Kind: kind, Message: err.Error(), Code: c.code, Values: c.values}
	wrapped := errors.Unwrap(err)
	if wrapped == nil {
		return marked
	}
	if inner, ok := errors.AsType[*Error](wrapped); ok && c.code == "" {
		marked.Code, marked.Values = inner.Code, inner.Values
	}
	return withCause{marked, wrapped}
}

// Usagef returns an error that blames the call or the configuration.
func (c Coded) Usagef(format string, args ...any) error { return c.New(Usage, format, args...) }

// Refusef returns an error that blames the input: reading it again will not help.
func (c Coded) Refusef(format string, args ...any) error { return c.New(Refused, format, args...) }

// A Warning is about what was done as it was asked for, but is probably not what was meant.
type Warning struct {
	Text   string  `json:"text"`
	Code   string  `json:"code"`
	Values *Values `json:"values,omitempty"`
}

// Warnf formats a warning.
func (c Coded) Warnf(format string, args ...any) Warning {
	return Warning{fmt.Sprintf(format, args...), c.code, c.values}
}
