// Package naming says what batches, profiles, senders and sinks may be called.
package naming

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxBatchID is the most characters that a batch id has.
const MaxBatchID = 64

// MaxName is the most characters that any other name has, so that a default batch id has room for a profile's.
const MaxName = 40

// CheckBatchID refuses an id that is too long, or could not be part of a path.
func CheckBatchID(id string) error { return check(id, MaxBatchID) }

// CheckName is [CheckBatchID] for a profile, a sender or a sink.
func CheckName(name string) error { return check(name, MaxName) }

func isNameRune(r rune) bool {
	return unicode.In(r, unicode.L, unicode.M, unicode.Nd) || strings.ContainsRune("._-", r)
}

func check(name string, most int) error {
	stray := func(r rune) bool { return !isNameRune(r) }
	if strings.Trim(name, ".") == "" || utf8.RuneCountInString(name) > most || strings.ContainsFunc(name, stray) {
		return fmt.Errorf("the name %q cannot be used: choose up to %d letters, digits and ._-", name, most)
	}
	return nil
}

// SafeID turns any text into a batch id. Different texts get different ids.
func SafeID(text string) string {
	id := []rune(strings.Map(func(r rune) rune {
		if isNameRune(r) {
			return r
		}
		return '_'
	}, text))
	if string(id) == text && len(id) <= MaxBatchID {
		return text
	}
	return fmt.Sprintf("%s-%.4x", string(id[:min(len(id), MaxBatchID-9)]), sha256.Sum256([]byte(text)))
}
