package rules

import (
	"slices"
	"strings"
)

// A tag is one finding about a row. Tags are reported in this order.
type tag int

const (
	tagMissing tag = iota
	tagDigits
	tagLength
	tagPrefix
	tagLandline
	tagRegionUnknown
	tagRegion
	tagDuplicate
	tagDND
	tagRecent
	tagCount
)

var tagNames = [tagCount]string{
	TagMissing, "digits", "length", "prefix", "landline",
	"region_unknown", "region", TagDuplicate, TagDND, TagRecent,
}

func (t tag) String() string { return tagNames[t] }

// mayWarn reports whether a profile can make t non-blocking.
func (t tag) mayWarn() bool { return t > tagPrefix && t != tagDND }

// Tags returns the names of the built-in tags in the order they are reported.
func Tags() []string { return slices.Clone(tagNames[:]) }

// The names of some tags. TagErased marks a row that was erased later, so no audit gives it.
const (
	TagMissing   = "missing"
	TagDuplicate = "duplicate"
	TagDND       = "dnd"
	TagRecent    = "recent"
	TagErased    = "erased"
)

// These tags follow those of a profile's own rules, which may have the same names.
const (
	TagInvalid    = "invalid"     // results have reported the number as dead
	TagSamePerson = "same_person" // an earlier row of the person has passed
)

// WithDND returns a row's audit_tags with dnd added, in the usual order.
func WithDND(tags string) string {
	names := strings.FieldsFunc(tags, func(r rune) bool { return r == ',' })
	at := 0
	for at < len(names) && slices.Contains(tagNames[:tagDND], names[at]) {
		at++
	}
	return strings.Join(slices.Compact(slices.Insert(names, at, TagDND)), ",")
}
