package parquet

import (
	"bytes"
	"io"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
)

// Extend returns a writer that adds columns to a copy of f. out must already hold f's first [File.DataSize] bytes.
// Those keep their offsets, so the footer's entries for them stay valid. Columns for which drop is true are left out.
func (f *File) Extend(out io.Writer, drop func(name string) bool) *Writer {
	w := &Writer{out: out, offset: f.dataSize}
	w.footer, _, _ = parseStruct(f.footer)
	for _, c := range f.Columns {
		w.kept = append(w.kept, !drop(c.Name))
	}
	keptOf := func(items []*node, part func(Column) span) (kept []*node) {
		for i, c := range f.Columns {
			if w.kept[i] {
				kept = append(kept, items[part(c).from:part(c).to]...)
			}
		}
		return kept
	}
	elementsOf, leavesOf := func(c Column) span { return c.elements }, func(c Column) span { return c.leaves }

	schema, columns := w.footer.list(fileSchema), 0
	for _, kept := range w.kept {
		if kept {
			columns++
		}
	}
	schema[0].set(i32(elementChildren, columns))
	groups := slices.DeleteFunc(w.footer.list(fileGroups), func(g *node) bool { return g.int(groupRows) == 0 })
	for _, g := range groups {
		g.set(listOf(groupChunks, kindStruct, keptOf(g.list(groupChunks), leavesOf)...))
		// A group is no longer one stretch of bytes. Without a size, readers go by its chunks.
		g.remove(groupPackedSize, groupOrdinal)
		if columns < len(f.Columns) {
			g.remove(groupSorting) // it names columns by position
		}
	}
	w.footer.set(listOf(fileSchema, kindStruct, append(schema[:1:1], keptOf(schema, elementsOf)...)...),
		i64(fileRows, f.Rows), listOf(fileGroups, kindStruct, groups...))
	if orders := w.footer.list(fileColumnOrders); len(orders) == len(f.leaves) {
		w.footer.set(listOf(fileColumnOrders, kindStruct, keptOf(orders, leavesOf)...))
	} else {
		w.footer.remove(fileColumnOrders)
	}
	return w
}

// updateSchemas updates or drops the copies of the schema that writers keep in the footer. Their
// readers trust those copies over the file, and would miss a new column or name. names may be nil.
func updateSchemas(footer *node, kept []bool, names []string, added []arrow.Field) {
	if len(added)+len(names) == 0 || !footer.has(fileMetadata) {
		return
	}
	footer.set(listOf(fileMetadata, kindStruct, slices.DeleteFunc(footer.list(fileMetadata), func(entry *node) bool {
		switch entry.text(metadataKey) {
		case "ARROW:schema":
			schema, ok := extendArrowSchema(entry.text(metadataValue), kept, names, added)
			entry.set(text(metadataValue, schema))
			return !ok
		case "org.apache.spark.sql.parquet.row.metadata", "parquet.avro.schema", "avro.schema":
			return true
		case "pandas":
			return names != nil
		}
		return entry.kind != kindStruct
	})...))
}

// WithColumns returns f without the columns for which drop is true, and with those that add writes. Only the new ones are in memory.
func (f *File) WithColumns(drop func(name string) bool, add func(*Writer) error) (*File, error) {
	var tail bytes.Buffer
	w := f.Extend(&tail, drop)
	if err := add(w); err != nil {
		return nil, err
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	size := f.dataSize + int64(tail.Len())
	return Open(&Joint{pieces: []io.ReaderAt{f.source, bytes.NewReader(tail.Bytes())}, ends: []int64{f.dataSize, size}}, size, f.limits)
}
