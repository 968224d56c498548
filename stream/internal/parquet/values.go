package parquet

import (
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"

	"sluice/stream/internal/fault"
)

// values are a page's values without its nulls, in their physical type. A boolean takes a byte.
type values struct {
	data    []byte
	width   int
	offsets []int32 // only if width is zero; the first is 0
}

func (v values) len() int {
	if v.width == 0 {
		return max(len(v.offsets)-1, 0)
	}
	return len(v.data) / v.width
}

func (v values) at(i int) []byte {
	if v.width == 0 {
		return v.data[v.offsets[i]:v.offsets[i+1]]
	}
	return v.data[i*v.width : (i+1)*v.width]
}

func unknownEncoding(l *leaf, encoding format.Encoding) error {
	return fault.Code("unreadable_column", "column", l.path[0]).Refusef("column %q has the encoding %s, which sluice cannot read: write the file with default settings", l.path[0], encoding)
}

func (d *decoder) decodeValues(l *leaf, encoding format.Encoding, data []byte, count int) (v values, err error) {
	v.width = l.width
	switch {
	case l.physical == format.Boolean:
		v.data, err = d.decodeBooleans(l, encoding, data, count)
	case encoding == format.Plain && l.width == 0:
		return d.decodePlainArrays(l, data, count)
	case encoding == format.Plain:
		v.data = data[:min(len(data), count*l.width)]
	case encoding == format.ByteStreamSplit && l.width > 0 && len(data) == count*l.width:
		d.scratch.data = resize(d.scratch.data, len(data))
		v.data = d.scratch.data
		for i := range v.data {
			v.data[i] = data[i%l.width*count+i/l.width]
		}
	default:
		v, err = d.decodeDelta(l, encoding, data, count)
	}
	if err == nil && v.len() != count {
		err = errShortPage
	}
	return v, err
}

func (d *decoder) decodeBooleans(l *leaf, encoding format.Encoding, data []byte, count int) ([]byte, error) {
	d.scratch.data = resize(d.scratch.data, count)
	out := d.scratch.data
	switch runs, _, whole := cutSized(data); {
	case encoding == format.Plain && len(data)*8 >= count:
		for i := range out {
			out[i] = data[i/8] >> (i % 8) & 1
		}
		return out, nil
	case encoding == format.RLE && whole:
		d.indices = resize(d.indices, count)
		err := decodeHybrid(d.indices, runs, 1, 1)
		for i, bit := range d.indices {
			out[i] = byte(bit)
		}
		return out, err
	case encoding == format.Plain, encoding == format.RLE:
		return nil, errShortPage
	}
	return nil, unknownEncoding(l, encoding)
}

func (d *decoder) decodePlainArrays(l *leaf, data []byte, count int) (values, error) {
	if len(data) < 4*count {
		return values{}, errShortPage
	}
	longest, whole := 0, false
	var v values
	if d.checkOnly {
		longest, whole = walkArrays(data, count)
	} else {
		d.scratch.data, d.scratch.offsets = resize(d.scratch.data, len(data)), resize(d.scratch.offsets, count+1)
		longest, whole = joinArrays(d.scratch.data, d.scratch.offsets, data)
		if whole {
			v = values{data: d.scratch.data[:d.scratch.offsets[count]], offsets: d.scratch.offsets}
		}
	}
	if !whole {
		return values{}, errShortPage
	}
	return v, d.checkCell(l, longest)
}

// walkArrays reports whether data holds count byte arrays, each prefixed with its length.
func walkArrays(data []byte, count int) (longest int, whole bool) {
	at := 0
	for ; count > 0 && at+4 <= len(data); count-- {
		size := int(binary.LittleEndian.Uint32(data[at : at+4]))
		at, longest = at+4+size, max(longest, size)
	}
	return longest, count == 0 && at <= len(data)
}

// joinArrays is walkArrays that also lays them out as Arrow does.
func joinArrays(out []byte, offsets []int32, data []byte) (longest int, whole bool) {
	at, end := 0, 0
	for i := range offsets {
		offsets[i] = int32(end)
		if i == len(offsets)-1 || at+4 > len(data) {
			return longest, i == len(offsets)-1
		}
		size := int(binary.LittleEndian.Uint32(data[at : at+4]))
		at += 4 + size
		if at > len(data) {
			break
		}
		move(out[end:], data[at-size:at])
		end, longest = end+size, max(longest, size)
	}
	return 0, false
}

func (d *decoder) checkCell(l *leaf, size int) error {
	if err := d.file.limits.CheckCell(size); err != nil {
		return fmt.Errorf("column %q: %w", l.path[0], err)
	}
	return nil
}

func (d *decoder) decodeDelta(l *leaf, encoding format.Encoding, data []byte, count int) (v values, err error) {
	if encoding != format.DeltaBinaryPacked && encoding != format.DeltaLengthByteArray && encoding != format.DeltaByteArray {
		return v, unknownEncoding(l, encoding)
	}
	// The library allocates for as many values as the third number of the header says.
	header := thriftParser{rest: data}
	if _, _, stated := header.unsigned(), header.unsigned(), header.unsigned(); stated != uint64(count) {
		return v, errShortPage
	}
	v.width = l.width
	var offsets []uint32
	switch {
	case encoding == format.DeltaBinaryPacked && l.physical == format.Int32:
		numbers, err := new(delta.BinaryPackedEncoding).DecodeInt32(nil, data)
		return values{data: arrow.Int32Traits.CastToBytes(numbers), width: l.width}, err
	case encoding == format.DeltaBinaryPacked && l.physical == format.Int64:
		numbers, err := new(delta.BinaryPackedEncoding).DecodeInt64(nil, data)
		return values{data: arrow.Int64Traits.CastToBytes(numbers), width: l.width}, err
	case encoding == format.DeltaByteArray && l.physical == format.FixedLenByteArray:
		v.data, err = new(delta.ByteArrayEncoding).DecodeFixedLenByteArray(nil, data, l.width)
		return v, err
	case encoding == format.DeltaByteArray && l.width == 0:
		v.data, offsets, err = new(delta.ByteArrayEncoding).DecodeByteArray(nil, data, nil)
	case encoding == format.DeltaLengthByteArray && l.width == 0:
		v.data, offsets, err = new(delta.LengthByteArrayEncoding).DecodeByteArray(nil, data, nil)
	default:
		return v, unknownEncoding(l, encoding)
	}
	if err != nil {
		return v, err
	}
	v.offsets = arrow.Int32Traits.CastFromBytes(arrow.Uint32Traits.CastToBytes(offsets))
	longest := 0
	for i := range v.len() {
		longest = max(longest, len(v.at(i)))
	}
	return v, d.checkCell(l, longest)
}
