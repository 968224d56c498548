package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/format"

	"sluice/stream/internal/fault"
)

// A page is a data page, decoded.
type page struct {
	size, present int     // how many values there are, with and without nulls
	repetitions   []int32 // nil in a flat column
	definitions   []int32 // nil if no value is null
	valid         []byte  // the same as bits, if the largest is 1

	// The values that are present are in values, or else in dictionary at indices.
	values     values
	dictionary *dictionary
	indices    []int32
}

func (p *page) value(i int) []byte {
	if p.dictionary != nil {
		return p.dictionary.values.at(int(p.indices[i]))
	}
	return p.values.at(i)
}

// A decoder reads pages. A page, and an array made of it, is valid until the next one is read.
type decoder struct {
	file *File
	// checkOnly skips the copying of byte arrays, which leaves a page without its values.
	checkOnly bool

	packed, unpacked, valid           []byte
	repetitions, definitions, indices []int32
	scratch                           values
	arrays                            arrayScratch
}

func (d *decoder) read(stored *storedPage) (*page, error) {
	if err := d.fetch(stored); err != nil {
		return nil, err
	}
	var dict *dictionary
	if stored.dictionary != nil {
		var err error
		if dict, err = stored.dictionary(); err != nil {
			return nil, err
		}
	}
	p := &page{size: stored.values, present: stored.values}
	return p, guardDecode(stored.chunk, func() error {
		unpack := d.unpackV1
		if stored.header.has(pageV2) {
			unpack = d.unpackV2
		}
		encoding, data, err := unpack(stored, p)
		if err != nil || p.present == 0 {
			p.values.width = stored.chunk.leaf.width
			return err
		}
		if encoding != format.RLEDictionary && encoding != format.PlainDictionary { //nolint:staticcheck // older writers still use it
			p.values, err = d.decodeValues(stored.chunk.leaf, encoding, data, p.present)
			return err
		}
		if dict == nil || len(data) == 0 {
			return errors.New("a page needs a dictionary that is not there")
		}
		d.indices = resize(d.indices, p.present)
		p.dictionary, p.indices = dict, d.indices
		return decodeHybrid(p.indices, data[1:], uint(data[0]), int32(dict.size)-1)
	})
}

// guardDecode turns a decoding error or panic into a refusal. The libraries' decoders can panic on a damaged file.
func guardDecode(c *chunk, decode func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a page cannot be decoded: %v", cause)
		}
		if err != nil && !fault.IsRefusal(err) {
			err = c.damaged(err)
		}
	}()
	return decode()
}

func (d *decoder) fetch(stored *storedPage) error {
	d.packed = resize(d.packed, int(stored.header.int(pagePackedSize)))
	d.unpacked = resize(d.unpacked, int(stored.header.int(pageUnpacked)))
	if err := readAt(d.file.source, d.packed, stored.start); err != nil {
		return err
	}
	if sum := stored.header.field(pageCRC); sum != nil && uint32(sum.number) != crc32.ChecksumIEEE(d.packed) {
		return stored.chunk.damaged(errors.New("a page does not match its checksum"))
	}
	return nil
}

// checkDictionary returns a dictionary without its values, so that its buffers can be used again. A folder of parts has many dictionaries.
func (f *File) checkDictionary(stored *storedPage, spare *sync.Pool) (*dictionary, error) {
	d := spare.Get().(*decoder)
	defer spare.Put(d)
	_, err := d.decodeDictionary(stored)
	return &dictionary{size: stored.values}, err
}

func (d *decoder) decodeDictionary(stored *storedPage) (decoded values, _ error) {
	if err := d.fetch(stored); err != nil {
		return decoded, err
	}
	err := guardDecode(stored.chunk, func() error {
		err := decompress(stored.chunk.codec, d.unpacked, d.packed)
		if err == nil {
			decoded, err = d.decodeValues(stored.chunk.leaf, format.Plain, d.unpacked, stored.values)
		}
		return err
	})
	return decoded, err
}

func (f *File) readDictionary(stored *storedPage) (*dictionary, error) {
	decoded, err := (&decoder{file: f}).decodeDictionary(stored)
	return &dictionary{size: stored.values, values: decoded, array: sync.OnceValue(func() arrow.ArrayData {
		return new(arrayScratch).plain(stored.chunk.leaf, &page{size: decoded.len(), present: decoded.len(), values: decoded})
	})}, err
}

// unpackV1 decodes a page's levels, and returns its values as they are encoded.
func (d *decoder) unpackV1(stored *storedPage, p *page) (format.Encoding, []byte, error) {
	if err := decompress(stored.chunk.codec, d.unpacked, d.packed); err != nil {
		return 0, nil, err
	}
	header, l, data := stored.header.field(pageV1), stored.chunk.leaf, d.unpacked
	var levels [2][]byte
	for i, kind := range [2]struct {
		largest int32
		coding  int16
	}{{l.maxRepetition, v1RepetitionCoding}, {l.maxDefinition, v1DefinitionCoding}} {
		if kind.largest == 0 {
			continue
		}
		if coding := format.Encoding(header.int(kind.coding)); coding != format.RLE {
			return 0, nil, unknownEncoding(l, coding)
		}
		var whole bool
		levels[i], data, whole = cutSized(data)
		if !whole {
			return 0, nil, errShortPage
		}
	}
	return format.Encoding(header.int(v1Encoding)), data, d.decodeLevels(l, p, levels[0], levels[1])
}

func (d *decoder) unpackV2(stored *storedPage, p *page) (format.Encoding, []byte, error) {
	header, codec := stored.header.field(pageV2), stored.chunk.codec
	if header.get(v2IsCompressed).kind == kindFalse {
		codec = format.Uncompressed
	}
	repetitions := header.int(v2RepetitionBytes)
	levels := repetitions + header.int(v2DefinitionBytes)
	if repetitions < 0 || levels < repetitions || levels > int64(min(len(d.packed), len(d.unpacked))) {
		return 0, nil, errShortPage
	}
	data := d.unpacked[:len(d.unpacked)-int(levels)]
	if err := decompress(codec, data, d.packed[levels:]); err != nil {
		return 0, nil, err
	}
	return format.Encoding(header.int(v2Encoding)), data, d.decodeLevels(stored.chunk.leaf, p, d.packed[:repetitions], d.packed[repetitions:levels])
}

// cutSized splits off a value that is prefixed with its four-byte length.
func cutSized(data []byte) (sized, rest []byte, whole bool) {
	if len(data) < 4 || uint64(binary.LittleEndian.Uint32(data)) > uint64(len(data)-4) {
		return nil, nil, false
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:], true
}

func (d *decoder) decodeLevels(l *leaf, p *page, repetitions, definitions []byte) error {
	if l.maxRepetition > 0 {
		d.repetitions = resize(d.repetitions, p.size)
		p.repetitions = d.repetitions
		if err := decodeHybrid(p.repetitions, repetitions, widthOf(l.maxRepetition), l.maxRepetition); err != nil {
			return err
		}
	}
	if l.maxDefinition == 0 || isOneRun(definitions, p.size, l.maxDefinition) {
		return nil
	}
	d.definitions = resize(d.definitions, p.size)
	p.definitions = d.definitions
	if err := decodeHybrid(p.definitions, definitions, widthOf(l.maxDefinition), l.maxDefinition); err != nil {
		return err
	} else if l.maxDefinition == 1 {
		d.valid = resize(d.valid, bitpack.ByteCount(uint(p.size)))
		bitpack.Pack(d.valid, p.definitions, 1)
		p.valid, p.present = d.valid, bitutil.CountSetBits(d.valid, 0, p.size)
		return nil
	}
	for _, level := range p.definitions {
		if level != l.maxDefinition {
			p.present--
		}
	}
	return nil
}
