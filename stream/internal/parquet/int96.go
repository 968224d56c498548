package parquet

import (
	"slices"

	"github.com/parquet-go/parquet-go/format"
)

// What an INT96 timestamp can mean. The format does not say.
const (
	Int96UTC   = "utc"   // an instant, as Hive and Spark write it
	Int96Local = "local" // a wall clock, as Impala writes it
)

// int96Key is the footer's entry for that meaning, so that a stored batch is always read as it was audited.
// Without it the times are local, which is how the first release audited the batches that it stored.
const int96Key = "sluice.int96"

func statedInt96(footer *node) string {
	for _, entry := range footer.list(fileMetadata) {
		if entry.text(metadataKey) == int96Key {
			return entry.text(metadataValue)
		}
	}
	return ""
}

// WithInt96 returns the same pages under a footer that says what INT96 means.
// If meaning is empty, it is what the footer says already, or else [Int96UTC].
func (f *File) WithInt96(meaning string) (*File, error) {
	if meaning == "" && f.int96 != "" || !slices.ContainsFunc(f.leaves, func(l *leaf) bool { return l.physical == format.Int96 }) {
		return f, nil
	}
	if meaning == "" {
		meaning = Int96UTC
	}
	footer, _, _ := parseStruct(f.footer)
	entries := slices.DeleteFunc(footer.list(fileMetadata), func(entry *node) bool {
		return entry.kind != kindStruct || entry.text(metadataKey) == int96Key
	})
	footer.set(listOf(fileMetadata, kindStruct, append(entries, structOf(0, text(metadataKey, int96Key), text(metadataValue, meaning)))...))
	return newFile(f.source, f.dataSize, footer.appendTo(nil), f.limits)
}
