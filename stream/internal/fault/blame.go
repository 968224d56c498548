package fault

import "errors"

// sendersFault marks an error, and changes neither its kind nor its message.
type sendersFault struct{ error }

func (f sendersFault) Unwrap() error { return f.error }

// BlameSender marks a usage error as one that only the sender of a batch can fix. err may be nil.
func BlameSender(err error) error {
	if err == nil {
		return nil
	}
	return sendersFault{err}
}

// IsSenders reports whether err is a refusal, or has been marked by [BlameSender].
// Any other error is a fault of sluice, its machine or its configuration, so the same batch may succeed later.
func IsSenders(err error) bool { return IsRefusal(err) || errors.As(err, new(sendersFault)) }
