package rules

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
	"missing", "digits", "length", "prefix", "landline",
	"region_unknown", "region", "duplicate", "dnd", "recent",
}

func (t tag) String() string { return tagNames[t] }

// mayWarn reports whether a profile can make t non-blocking.
func (t tag) mayWarn() bool { return t > tagPrefix && t != tagDND }

// Tags returns the names of the built-in tags in the order they are reported.
func Tags() []string {
	names := tagNames
	return names[:]
}
