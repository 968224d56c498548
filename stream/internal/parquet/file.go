package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/format"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	trailerSize    = 8
	maxFooterSize  = 128 << 20
)

// A File is a Parquet file whose footer has been read and checked.
type File struct {
	Columns []Column
	Rows    int

	source   io.ReaderAt
	limits   table.Limits
	footer   []byte
	dataSize int64
	unpacked int64
	leaves   []*leaf
	groups   []group
	int96    string // see [int96Key]
	fresh    bool   // this process has just written it, so there is no damage to look for
}

type group struct {
	firstRow, rows int
	chunks         []chunk // one for each leaf
}

// A chunk is the pages of one leaf in one row group.
type chunk struct {
	leaf           *leaf
	firstRow, rows int
	values         int64
	codec          format.CompressionCodec
	start          int64
}

func damaged(format string, args ...any) error {
	return fault.Code("damaged_file").Refusef("the Parquet file is damaged (%s): have it written or sent again", fmt.Sprintf(format, args...))
}

func errEncrypted() error {
	return fault.Code("encrypted_file").Refusef("the Parquet file is encrypted: export it without encryption")
}

// Open reads a file's footer.
func Open(source io.ReaderAt, size int64, limits table.Limits) (*File, error) {
	var head [len(magic)]byte
	var trailer [trailerSize]byte
	if size >= trailerSize {
		if err := errors.Join(readAt(source, head[:], 0), readAt(source, trailer[:], size-trailerSize)); err != nil {
			return nil, err
		}
	}
	footerSize := int64(binary.LittleEndian.Uint32(trailer[:]))
	dataSize := size - trailerSize - footerSize
	switch {
	case string(head[:]) == encryptedMagic:
		return nil, errEncrypted()
	case size == 0:
		return nil, fault.Code("empty_file").Refusef("it is empty, without even a Parquet header: have it written or sent again")
	case string(head[:]) != magic:
		return nil, fault.Code("damaged_file").Refusef("it is not a Parquet file: give it the extension of its real format, or have it sent again")
	case string(trailer[4:]) != magic:
		return nil, fault.Code("damaged_file").Refusef("the Parquet file is cut off (it has no footer): wait until it is fully written, or have it sent again")
	case dataSize < int64(len(magic)):
		return nil, damaged("its footer is longer than the file")
	case footerSize > maxFooterSize:
		return nil, fault.Code("block_too_large").Refusef("its Parquet footer has more than %d bytes: write it with larger row groups", maxFooterSize)
	}
	footer := make([]byte, footerSize)
	if err := readAt(source, footer, dataSize); err != nil {
		return nil, err
	}
	return newFile(source, dataSize, footer, limits)
}

func readAt(source io.ReaderAt, into []byte, offset int64) error {
	n, err := source.ReadAt(into, offset)
	switch {
	case n == len(into):
		return nil
	case err == nil, errors.Is(err, io.EOF):
		return damaged("it ends too early")
	}
	return err
}

func newFile(source io.ReaderAt, dataSize int64, footer []byte, limits table.Limits) (*File, error) {
	f := &File{source: source, limits: limits, footer: footer, dataSize: dataSize}
	root, _, err := parseStruct(footer)
	switch {
	case err != nil:
		return nil, damaged("%v", err)
	case root.has(fileEncryption):
		return nil, errEncrypted()
	case root.get(fileGroups).kind != kindList:
		return nil, damaged("its footer lists no row groups")
	}
	f.int96 = statedInt96(root)
	if err := f.readSchema(root.list(fileSchema)); err != nil {
		return nil, err
	}
	for _, g := range root.list(fileGroups) {
		if err := f.addGroup(g); err != nil {
			return nil, err
		}
	}
	// Some writers leave the total at zero.
	if total := root.int(fileRows); total != 0 && total != int64(f.Rows) {
		return nil, damaged("its row groups have %d rows, and its footer says %d", f.Rows, total)
	}
	return f, nil
}

func (f *File) addGroup(described *node) error {
	rows, chunks := described.int(groupRows), described.list(groupChunks)
	switch {
	case rows == 0 && described.has(groupRows):
		return nil
	case rows <= 0 || len(chunks) != len(f.leaves):
		return damaged("a row group does not fit the schema")
	}
	g := group{firstRow: f.Rows, rows: int(rows)}
	for i, c := range chunks {
		meta, l := c.field(chunkMeta), f.leaves[i]
		start, values := meta.int(metaFirstPage), meta.int(metaValues)
		if dictionary := meta.int(metaDictionaryPage); dictionary > 0 && (dictionary < start || start == 0) {
			start = dictionary
		}
		if c.text(chunkFile) != "" || format.Type(meta.int(metaType)) != l.physical ||
			start < int64(len(magic)) || start >= f.dataSize || values < rows || l.maxRepetition == 0 && values != rows {
			return damaged("the footer's entry for column %q is wrong", l.path[0])
		}
		f.unpacked += min(max(meta.int(metaUnpacked), 0), f.limits.Bytes+1)
		if err := f.limits.CheckSize(int64(f.Rows)+min(rows, f.limits.Rows+1), f.unpacked); err != nil {
			return err
		}
		g.chunks = append(g.chunks, chunk{l, g.firstRow, g.rows, values, format.CompressionCodec(meta.int(metaCodec)), start})
	}
	f.groups, f.Rows = append(f.groups, g), f.Rows+g.rows
	return nil
}

// Positions returns the positions of all columns.
func (f *File) Positions() []int { return table.Positions(nil, -1, len(f.Columns)) }

// Names returns the names of all columns.
func (f *File) Names() (names []string) {
	for _, c := range f.Columns {
		names = append(names, c.Name)
	}
	return names
}

// Fields returns the columns as [File.Scan] gives them.
func (f *File) Fields() (fields []arrow.Field) {
	for _, c := range f.Columns {
		fields = append(fields, arrow.Field{Name: c.Name, Type: c.Type, Nullable: true})
	}
	return fields
}

// NestedFields returns the columns as [File.ScanNested] gives them.
func (f *File) NestedFields() []arrow.Field {
	fields := f.Fields()
	for i, c := range f.Columns {
		if c.Nested != nil {
			fields[i].Type = c.Nested
		}
	}
	return fields
}

// DataSize returns how many bytes come before the footer.
func (f *File) DataSize() int64 { return f.dataSize }

// DataFrom returns the bytes from an offset up to the footer.
func (f *File) DataFrom(offset int64) io.Reader {
	return io.NewSectionReader(f.source, offset, f.dataSize-offset)
}

// UnpackedSize returns the uncompressed size of all pages, according to the footer.
func (f *File) UnpackedSize() int64 { return f.unpacked }

// A Piece is one row group, as a file that can only be scanned. Several pieces can be scanned concurrently.
type Piece struct {
	*File
	First int // its first row, from 0
}

// Pieces returns the file's row groups, in order.
func (f *File) Pieces() (pieces []Piece) {
	for i, g := range f.groups {
		piece := *f
		piece.groups, piece.Rows = f.groups[i:i+1], g.rows
		pieces = append(pieces, Piece{&piece, g.firstRow})
	}
	return pieces
}
