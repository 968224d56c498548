package formats

import (
	"bufio"
	"cmp"
	"compress/bzip2"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/hadoop"
	"sluice/stream/internal/table"
)

// The compressions. Only the first two can be written.
const (
	gzipped  = "gzip"
	zstded   = "zstd"
	bzipped  = "bzip2"
	deflated = "deflate"
	snapped  = "snappy"
	lz4ed    = "lz4"
	zipped   = "zip"
)

var packings = map[string]string{
	"gz": gzipped, "gzip": gzipped, "zst": zstded, "zstd": zstded, "bz2": bzipped, "deflate": deflated, "snappy": snapped, "lz4": lz4ed, "zip": zipped,
}

// namedPacking returns the compression that the format setting names, or else the file's name.
func namedPacking(name string, in Input) string {
	_, set, _ := namedFormat(in.Format)
	_, _, packing := SplitName(name)
	return cmp.Or(set, packing)
}

// unpack detects a compression by its first bytes, which no text starts with. Hadoop's codecs have no such mark, and go by named.
func unpack(source io.Reader, size int64, named string, limits table.Limits) (_ io.Reader, packing string, done func()) {
	raw := &errorRecorder{Reader: source}
	buffered := bufio.NewReaderSize(raw, bufferSize)
	u, done := &unpacker{raw: raw, size: size, limits: limits}, func() {}
	peeked, _ := buffered.Peek(10)
	switch start := string(peeked); {
	case strings.HasPrefix(start, "\x1f\x8b"):
		packing = gzipped
		u.text, u.err = gzip.NewReader(buffered)
	case strings.HasPrefix(start, "\x28\xb5\x2f\xfd"), len(start) >= 4 && start[1:4] == "\x2a\x4d\x18":
		decoder, _ := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20)) // the options are right
		u.text, packing, done = decoder, zstded, decoder.Close
	case strings.HasPrefix(start, "BZh") && (named == bzipped || strings.HasSuffix(start, "1AY&SY")):
		u.text, packing = bzip2.NewReader(buffered), bzipped
	case start == "\xff\x06\x00\x00sNaPpY":
		u.text, packing = s2.NewReader(buffered), snapped
	case strings.HasPrefix(start, "\x04\x22\x4d\x18"):
		u.text, packing = lz4.NewReader(buffered), lz4ed
	case named == deflated, strings.HasPrefix(start, "\x78\x9c"):
		u.text, packing = hadoop.NewDeflateReader(buffered), deflated
	case named == snapped:
		u.text, packing = hadoop.NewBlockReader(buffered, hadoop.Snappy), snapped
	case named == lz4ed:
		u.text, packing = hadoop.NewBlockReader(buffered, lz4.UncompressBlock), lz4ed
	default:
		return buffered, "", done
	}
	return bufio.NewReaderSize(u, bufferSize), packing, done
}

// errorRecorder remembers an error from the disk or the context, so that it is not blamed on the file.
type errorRecorder struct {
	io.Reader
	err error
}

func (f *errorRecorder) Read(p []byte) (n int, err error) {
	if n, err = f.Reader.Read(p); err != nil && !errors.Is(err, io.EOF) {
		f.err = err
	}
	return n, err
}

type unpacker struct {
	text           io.Reader
	raw            *errorRecorder
	size, unpacked int64
	limits         table.Limits
	err            error
}

func (u *unpacker) Read(p []byte) (n int, _ error) {
	if u.err == nil {
		n, u.err = u.text.Read(p)
	}
	u.unpacked += int64(n)
	if u.err == nil || errors.Is(u.err, io.EOF) {
		return n, cmp.Or(u.limits.CheckUnpacked(u.size, u.unpacked), u.err)
	}
	return n, cmp.Or(u.raw.err, cannotUnpack(u.err))
}

func cannotUnpack(cause error) error {
	return fault.Code("damaged_file").Refusef("it cannot be unpacked (%v): have a damaged or cut-off file sent again", cause)
}
