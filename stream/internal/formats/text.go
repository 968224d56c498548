package formats

import (
	"bufio"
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
		err = fault.Code("character_not_in_encoding", "encoding", s.encoding).Refusef("it has a character that %s lacks: write it as utf-8 or gb18030", s.encoding)
	}
	return n, err
}
