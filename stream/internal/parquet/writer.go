package parquet

import (
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"

	"sluice/stream/internal/table"
)

const pageRows = 1 << 15

// A Writer adds rows to a new file, or columns to any. It writes the types
// of [describe], with snappy and checksums, and page by page, so out should be buffered.
type Writer struct {
	out      io.Writer
	offset   int64
	err      error // the first from out
	footer   *node
	encoders []encoder // one for each core
	byColumn []encoder

	// For the Arrow schema that the footer may hold:
	kept  []bool
	added []arrow.Field
}

// NewWriter starts a file of text columns.
func NewWriter(out io.Writer, names []string) *Writer {
	elements := []*node{structOf(0, text(elementName, "schema"), i32(elementChildren, len(names)))}
	for _, name := range names {
		element, _ := describe(arrow.Field{Name: name, Type: arrow.BinaryTypes.String, Nullable: true})
		elements = append(elements, element)
	}
	w := &Writer{out: out, footer: structOf(0, i32(fileVersion, 1), listOf(fileSchema, kindStruct, elements...),
		i64(fileRows, 0), listOf(fileGroups, kindStruct), text(fileCreatedBy, "sluice"))}
	w.write([]byte(magic))
	return w
}

func (w *Writer) write(data []byte) {
	w.offset += int64(len(data))
	if w.err == nil {
		_, w.err = w.out.Write(data)
	}
}

// WriteRows adds a row group to a file from [NewWriter]. Each column is one page, and they are encoded side by side.
func (w *Writer) WriteRows(columns []arrow.Array) error {
	w.byColumn = append(w.byColumn, make([]encoder, len(columns)-len(w.byColumn))...)
	chunks := make([][]sealedPage, len(columns))
	var encoding errgroup.Group
	encoding.SetLimit(runtime.GOMAXPROCS(0))
	for i, column := range columns {
		e := &w.byColumn[i]
		_, e.leaf = describe(arrow.Field{Name: w.footer.list(fileSchema)[i+1].text(elementName), Type: column.DataType(), Nullable: true})
		encoding.Go(func() error {
			chunks[i] = e.sealChunk(column)
			return nil
		})
	}
	_ = encoding.Wait() // none fails
	g := newGroup(columns[0].Len())
	for i, pages := range chunks {
		c := w.startChunk(w.byColumn[i].leaf)
		for _, page := range pages {
			c.firstPage = w.offset // of data, which comes last
			c.add(page)
		}
		addChunk(g, c.describe())
	}
	w.addGroup(g)
	return w.err
}

func newGroup(rows int) *node {
	return structOf(0, listOf(groupChunks, kindStruct), i64(groupUnpacked, 0), i64(groupRows, rows))
}

func (w *Writer) addGroup(g *node) {
	groups := w.footer.field(fileGroups)
	groups.children = append(groups.children, g)
	w.footer.field(fileRows).number += g.int(groupRows)
}

func addChunk(g, chunk *node) {
	g.set(listOf(groupChunks, kindStruct, append(g.list(groupChunks), chunk)...),
		i64(groupUnpacked, g.int(groupUnpacked)+chunk.field(chunkMeta).int(metaUnpacked)))
}

// Written returns the file written so far. source must hold its bytes.
func (w *Writer) Written(source io.ReaderAt) (*File, error) {
	file, err := newFile(source, w.offset, w.footer.appendTo(nil), table.Widest())
	if err == nil {
		file.fresh = true
	}
	return file, err
}

// AddColumn appends a column. cells is called concurrently for runs of rows, and the writer releases its arrays.
// If they have a dictionary, all must share it. Other text is compressed in a way that suits phone numbers.
func (w *Writer) AddColumn(field arrow.Field, cells func(start, end int) arrow.Array) error {
	element, l := describe(field)
	start := 0
	for _, g := range w.footer.list(fileGroups) {
		end := start + int(g.int(groupRows))
		addChunk(g, w.writeChunk(l, start, end, cells))
		start = end
	}
	schema := w.footer.list(fileSchema)
	schema[0].field(elementChildren).number++
	w.footer.set(listOf(fileSchema, kindStruct, append(schema, element)...))
	if w.footer.has(fileColumnOrders) {
		w.footer.set(listOf(fileColumnOrders, kindStruct, append(w.footer.list(fileColumnOrders), structOf(0, structOf(orderOfType)))...))
	}
	w.added = append(w.added, field)
	return w.err
}

// InsertColumn is [Writer.AddColumn], but puts the column before the one that was added last.
func (w *Writer) InsertColumn(field arrow.Field, cells func(start, end int) arrow.Array) error {
	err := w.AddColumn(field, cells)
	for _, g := range w.footer.list(fileGroups) {
		swapLast(g.field(groupChunks).children)
	}
	swapLast(w.footer.field(fileSchema).children)
	swapLast(w.added)
	return err
}

func swapLast[T any](items []T) { slices.Reverse(items[len(items)-2:]) }

// writeChunk encodes as many pages at a time as there are cores.
func (w *Writer) writeChunk(l *leaf, start, end int, cells func(start, end int) arrow.Array) *node {
	if w.encoders == nil {
		w.encoders = make([]encoder, runtime.GOMAXPROCS(0))
	}
	for i := range w.encoders {
		w.encoders[i].leaf = l
	}
	c := w.startChunk(l)
	first := cells(start, start+1)
	if column, ok := first.(*array.Dictionary); ok {
		w.encoders[0].addArray(column.Dictionary())
		c.add(w.encoders[0].sealDictionary())
		c.firstPage = w.offset
	}
	first.Release()
	sealed, rows := make([]sealedPage, len(w.encoders)), pageRows
	if end-start < 2*pageRows { // so that the small groups of part files keep two cores busy too
		rows = max((end-start+1)/2, pageRows/8)
	}
	for start < end && w.err == nil {
		var pages sync.WaitGroup
		count := 0
		for ; count < len(w.encoders) && start < end; count, start = count+1, start+rows {
			e, page, from := &w.encoders[count], &sealed[count], start
			pages.Go(func() {
				column := cells(from, min(from+rows, end))
				defer column.Release()
				*page = e.sealAlike(column)
			})
		}
		pages.Wait()
		for _, page := range sealed[:count] {
			c.add(page)
		}
	}
	return c.describe()
}

// A chunkWriter sums up the pages of the chunk that is being written.
type chunkWriter struct {
	w                       *Writer
	leaf                    *leaf
	start, firstPage        int64 // they differ by a dictionary
	unpacked, values, nulls int
}

func (w *Writer) startChunk(l *leaf) *chunkWriter {
	return &chunkWriter{w: w, leaf: l, start: w.offset, firstPage: w.offset}
}

func (c *chunkWriter) add(p sealedPage) {
	c.w.write(p.header)
	c.w.write(p.packed)
	c.unpacked, c.values, c.nulls = c.unpacked+p.unpacked, c.values+p.values, c.nulls+p.nulls
}

func (c *chunkWriter) describe() *node {
	encodings, path := listOf(metaEncodings, kindI32, i32(0, format.Plain), i32(0, format.RLE)), listOf(metaPath, kindBinary)
	for _, name := range c.leaf.path {
		path.children = append(path.children, text(0, name))
	}
	meta := structOf(chunkMeta, i32(metaType, c.leaf.physical), encodings, path, i32(metaCodec, format.Snappy),
		i64(metaValues, c.values), i64(metaUnpacked, c.unpacked), i64(metaPackedSize, c.w.offset-c.start), i64(metaFirstPage, c.firstPage))
	if c.firstPage != c.start {
		encodings.children = append(encodings.children, i32(0, format.RLEDictionary))
		meta.set(i64(metaDictionaryPage, c.start))
	}
	if len(c.leaf.path) == 1 && c.leaf.maxRepetition == 0 {
		meta.set(structOf(metaStatistics, i64(statisticsNulls, c.nulls)))
	}
	return structOf(0, i64(chunkOffset, 0), meta)
}

// Close writes the footer.
func (w *Writer) Close() error {
	updateSchemas(w.footer, w.kept, nil, w.added)
	w.write(withTrailer(w.footer.appendTo(nil)))
	return w.err
}
