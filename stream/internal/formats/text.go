package formats

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

const bufferSize = 256 << 10

// findEncoding returns nil for UTF-8, which is validated and never repaired.
func findEncoding(name string) (encoding.Encoding, error) {
	found, err := htmlindex.Get(cmp.Or(name, "utf-8"))
	if err != nil {
		return nil, fault.Usagef("the encoding %q is not known: try utf-8, gb18030 or utf-16le", name)
	} else if found == unicode.UTF8 {
		return nil, nil
	}
	return found, nil
}

// decode converts text to UTF-8. A byte order mark overrides the encoding, which must have passed [Input.Validate].
func decode(text io.Reader, name string) (io.Reader, table.TextCheck) {
	from, _ := findEncoding(name)
	if from == nil {
		from, name = encoding.Nop, ""
	}
	return fullReader{transform.NewReader(text, unicode.BOMOverride(from.NewDecoder()))}, table.TextCheck{Encoding: name}
}

// fullReader fills the whole buffer on each read. Parsers restart after each read, so short reads would take quadratic time.
type fullReader struct{ source io.Reader }

func (f fullReader) Read(p []byte) (int, error) {
	n, err := io.ReadFull(f.source, p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

// unpack detects gzip and zstd by their first bytes, which no text starts with.
func unpack(source io.Reader, size int64, limits table.Limits) (_ io.Reader, packing string, done func()) {
	raw := &errorRecorder{Reader: source}
	buffered := bufio.NewReaderSize(raw, bufferSize)
	u := &unpacker{raw: raw, size: size, limits: limits}
	switch start, _ := buffered.Peek(4); {
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		u.text, u.err = gzip.NewReader(buffered)
		return bufio.NewReaderSize(u, bufferSize), gzipped, func() {}
	case bytes.HasPrefix(start, []byte("\x28\xb5\x2f\xfd")), len(start) == 4 && string(start[1:]) == "\x2a\x4d\x18":
		decoder, _ := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20)) // the options are right
		u.text = decoder
		return bufio.NewReaderSize(u, bufferSize), zstded, decoder.Close
	}
	return buffered, "", func() {}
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
	return n, cmp.Or(u.raw.err, fault.Refusef("it cannot be unpacked (%v): have a damaged or cut-off file sent again", u.err))
}

// textWriter returns a writer that takes UTF-8, and the steps that flush it and close it.
func textWriter(out io.Writer, encodingName, packing string) (_ io.Writer, flush, end steps) {
	var packer interface {
		io.WriteCloser
		Flush() error
	}
	switch packing {
	case gzipped:
		packer = gzip.NewWriter(out)
	case zstded:
		packer, _ = zstd.NewWriter(out, zstd.WithEncoderConcurrency(1)) // the option is valid
	}
	if packer != nil {
		out = packer
		flush, end = steps{packer.Flush}, steps{packer.Close}
	}
	if to, _ := outputEncoding(encodingName); to != nil {
		encoder := transform.NewWriter(out, to.NewEncoder())
		out = strictEncoder{encoder, encodingName}
		end = slices.Insert(end, 0, encoder.Close)
	}
	buffer := bufio.NewWriterSize(out, bufferSize)
	return buffer, slices.Insert(flush, 0, buffer.Flush), slices.Insert(end, 0, buffer.Flush)
}

// steps are functions that must run in order.
type steps []func() error

// run stops at the first step that fails.
func (s steps) run() error {
	for _, step := range s {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// outputEncoding adds a byte order mark to UTF-16, and on request to UTF-8, where Excel needs it.
func outputEncoding(name string) (encoding.Encoding, error) {
	switch strings.ToLower(name) {
	case "utf-8-bom", "utf-8-sig":
		return unicode.UTF8BOM, nil
	case "utf-16", "utf-16le":
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), nil
	case "utf-16be":
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM), nil
	}
	return findEncoding(name)
}

type strictEncoder struct {
	io.Writer
	encoding string
}

func (s strictEncoder) Write(p []byte) (int, error) {
	n, err := s.Writer.Write(p)
	if lacking := (interface{ Replacement() byte })(nil); errors.As(err, &lacking) {
		err = fault.Refusef("it has a character that %s lacks: write it as utf-8 or gb18030", s.encoding)
	}
	return n, err
}
