package parquet

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

func TestHadoopLZ4MayHaveSeveralChunksToABlock(t *testing.T) {
	page := bytes.Repeat([]byte("13800138000"), 70_000)
	var packed []byte
	for block := range slices.Chunk(page, 600_000) {
		packed = binary.BigEndian.AppendUint32(packed, uint32(len(block)))
		for chunk := range slices.Chunk(block, 261_100) {
			out := make([]byte, lz4.CompressBlockBound(len(chunk)))
			size, _ := lz4.CompressBlock(chunk, out, nil)
			packed = append(binary.BigEndian.AppendUint32(packed, uint32(size)), out[:size]...)
		}
	}
	got := make([]byte, len(page))
	if err := decompress(format.Lz4, got, packed); err != nil || !bytes.Equal(got, page) {
		t.Errorf("another page came back: %v", err)
	}
	if decompress(format.Lz4, got, packed[:len(packed)-1]) == nil {
		t.Error("a cut-off page passed")
	}
}
