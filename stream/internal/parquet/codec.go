package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"sluice/stream/internal/fault"
)

var errUnpackedSize = errors.New("a page does not unpack to its stated size")

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
})

// decompress fills out exactly, and never takes more memory than that.
func decompress(codec format.CompressionCodec, out, packed []byte) error {
	if len(out) == 0 {
		return nil
	}
	switch codec {
	case format.Uncompressed:
		copy(out, packed)
		return sized(out, len(packed), nil)
	case format.Snappy:
		return unpackSnappy(out, packed)
	case format.Zstd:
		decoder, err := zstdDecoder()
		if err != nil {
			return err
		}
		unpacked, err := decoder.DecodeAll(packed, out[:0])
		return sized(out, len(unpacked), err)
	case format.Gzip:
		reader, err := gzip.NewReader(bytes.NewReader(packed))
		if err != nil {
			return err
		}
		return readExactly(reader, out)
	case format.Brotli:
		return readExactly(brotli.NewReader(bytes.NewReader(packed)), out)
	case format.Lz4, format.Lz4Raw:
		if codec == format.Lz4 && decompressHadoopLZ4(out, packed) {
			return nil
		}
		size, err := lz4.UncompressBlock(packed, out)
		return sized(out, size, err)
	}
	return fault.Code("unknown_compression").Refusef("it is compressed with %s, which sluice cannot read: write it with snappy or zstd", codec)
}

func sized(out []byte, size int, err error) error {
	if err == nil && size != len(out) {
		return errUnpackedSize
	}
	return err
}

// readExactly reads to the end, where gzip checks its sum.
func readExactly(reader io.Reader, out []byte) error {
	if _, err := io.ReadFull(reader, out); err != nil {
		return err
	}
	extra, err := io.Copy(io.Discard, io.LimitReader(reader, 1))
	return sized(nil, int(extra), err)
}

// decompressHadoopLZ4 returns false for a bare LZ4 block, which other writers store under the same codec.
// Each of Hadoop's blocks has its unpacked size, and then one or more chunks.
func decompressHadoopLZ4(out, packed []byte) bool {
	cutSize := func() int {
		size := int(binary.BigEndian.Uint32(packed))
		packed = packed[4:]
		return size
	}
	for len(packed) >= 4 {
		left := cutSize()
		if left > len(out) {
			return false
		}
		for left > 0 && len(packed) >= 4 {
			packedSize := cutSize()
			if packedSize > len(packed) {
				return false
			}
			size, err := lz4.UncompressBlock(packed[:packedSize], out[:left])
			if err != nil {
				return false
			}
			out, packed, left = out[size:], packed[packedSize:], left-size
		}
	}
	return len(out) == 0 && len(packed) == 0
}
