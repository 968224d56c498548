package hadoop

import (
	"bufio"
	"errors"
	"io"

	"github.com/klauspost/compress/zlib"
)

// A deflateReader goes on after a zlib stream, because hdfs dfs -getmerge puts one after another.
type deflateReader struct {
	source *bufio.Reader // zlib reads no further than its stream from a buffered reader
	stream io.Reader
}

// NewDeflateReader returns a reader of the unpacked bytes of a .deflate file.
func NewDeflateReader(source *bufio.Reader) io.Reader { return &deflateReader{source: source} }

func (r *deflateReader) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if r.stream == nil {
			if _, err := r.source.Peek(1); err != nil {
				return 0, err
			}
			if r.stream, err = zlib.NewReader(r.source); err != nil {
				return 0, err
			}
		}
		n, err = r.stream.Read(p)
		if errors.Is(err, io.EOF) {
			r.stream, err = nil, nil
		}
	}
	return n, err
}
