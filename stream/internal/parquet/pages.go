package parquet

import (
	"errors"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/format"
)

const (
	usualHeaderSize = 512
	maxHeaderSize   = 16 << 20 // statistics can make one long
	maxPageSize     = 1 << 30
	maxPageValues   = 1 << 27
)

// A storedPage is a page that has been found but not yet read.
type storedPage struct {
	chunk      *chunk
	header     *node
	start      int64 // of what follows the header
	firstRow   int   // meant only for flat columns
	values     int
	dictionary func() (*dictionary, error) // nil if the chunk has none
}

type dictionary struct {
	size   int
	values values
	array  func() arrow.ArrayData
}

// A pageWalker finds the data pages of a chunk, one after another.
type pageWalker struct {
	file       *File
	chunk      *chunk
	offset     int64
	values     int64
	unpacked   *int64 // by all walkers of one pass, as the footer may understate it
	dictionary func() (*dictionary, error)
	// checkers, if set, means that the values are only checked. It has the decoders for that.
	checkers *sync.Pool
}

func (f *File) walk(c *chunk, unpacked *int64) *pageWalker {
	return &pageWalker{file: f, chunk: c, offset: c.start, unpacked: unpacked}
}

// next returns nil after the last page.
func (w *pageWalker) next() (*storedPage, error) {
	for w.values < w.chunk.values {
		p, err := w.readHeader()
		if err != nil {
			return nil, err
		}
		switch format.PageType(p.header.int(pageType)) {
		case format.DictionaryPage:
			w.dictionary = sync.OnceValues(func() (*dictionary, error) {
				if w.checkers != nil {
					return w.file.checkDictionary(p, w.checkers)
				}
				return w.file.readDictionary(p)
			})
		case format.DataPage, format.DataPageV2:
			p.firstRow, p.dictionary = w.chunk.firstRow+int(w.values), w.dictionary
			w.values += int64(p.values)
			if w.values > w.chunk.values {
				return nil, w.chunk.damaged(errors.New("it has more values than the footer says"))
			}
			if p.values > 0 {
				return p, nil
			}
		}
	}
	return nil, nil
}

func (w *pageWalker) readHeader() (*storedPage, error) {
	var header *node
	var size int
	left, err := w.file.dataSize-w.offset, errShortThrift
	for want := int64(usualHeaderSize); errors.Is(err, errShortThrift) && want <= maxHeaderSize; want *= 8 {
		data := make([]byte, min(want, left))
		if err := readAt(w.file.source, data, w.offset); err != nil {
			return nil, err
		}
		header, size, err = parseStruct(data)
	}
	if err != nil {
		return nil, w.chunk.damaged(err)
	}
	packed, unpacked := header.int(pagePackedSize), header.int(pageUnpacked)
	values := header.field(pageV1).int(headerValues) + header.field(pageV2).int(headerValues) + header.field(pageDictionary).int(headerValues)
	if !header.has(pagePackedSize) || min(packed, unpacked, values) < 0 || packed > left-int64(size) ||
		max(packed, unpacked) > maxPageSize || values > maxPageValues {
		return nil, w.chunk.damaged(errors.New("a page's header is wrong"))
	}
	p := &storedPage{chunk: w.chunk, header: header, start: w.offset + int64(size), values: int(values)}
	w.offset = p.start + packed
	*w.unpacked += unpacked
	return p, w.file.limits.CheckSize(0, *w.unpacked)
}

func (c *chunk) damaged(cause error) error { return damaged("column %q: %v", c.leaf.path[0], cause) }
