package parquet

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"sort"

	"sluice/stream/internal/fault"
)

// A Joint presents part files as one file: their pages in sequence, and one combined footer. It copies no pages.
type Joint struct {
	pieces []io.ReaderAt
	ends   []int64
	footer *node
	// These describe the first part's columns.
	names   []string
	schemas [][]byte
}

// MatchColumns returns the position in a part of each column of the first part. It refuses a part whose columns differ in more than their order.
func MatchColumns(first, own []string, sameType func(first, own int) bool) (order []int, _ error) {
	refuse := func(format, name string) error {
		return fault.Code("mixed_parts").Refusef("its columns are not those of the first part, as "+format+": have the folder written again, by one job", name)
	}
	positions := map[string][]int{}
	for at, name := range own {
		positions[name] = append(positions[name], at)
	}
	for i, name := range first {
		if len(positions[name]) == 0 {
			return nil, refuse("it lacks %q", name)
		} else if !sameType(i, positions[name][0]) {
			return nil, refuse("%q has another type", name)
		}
		order, positions[name] = append(order, positions[name][0]), positions[name][1:]
	}
	if extra := slices.IndexFunc(own, func(name string) bool { return len(positions[name]) > 0 }); extra >= 0 {
		return nil, refuse("it also has %q", own[extra])
	}
	return order, nil
}

// Add appends a part, which must have the columns of the first, in any order.
func (j *Joint) Add(part *File) error {
	footer, _, _ := parseStruct(part.footer)
	var schemas [][]byte
	for _, c := range part.Columns {
		schemas = append(schemas, listOf(0, kindStruct, footer.list(fileSchema)[c.elements.from:c.elements.to]...).appendTo(nil))
	}
	groups, shift := footer.list(fileGroups), j.size()
	if j.footer == nil {
		j.footer, j.names, j.schemas = footer, part.Names(), schemas
		footer.set(i64(fileRows, 0), listOf(fileGroups, kindStruct))
	}
	order, err := MatchColumns(j.names, part.Names(), func(first, own int) bool { return bytes.Equal(j.schemas[first], schemas[own]) })
	if err != nil {
		return err
	}
	for _, g := range groups {
		if chunks := g.list(groupChunks); !slices.IsSorted(order) && len(chunks) == len(part.leaves) {
			var ordered []*node
			for _, at := range order {
				ordered = append(ordered, chunks[part.Columns[at].leaves.from:part.Columns[at].leaves.to]...)
			}
			g.set(listOf(groupChunks, kindStruct, ordered...))
			g.remove(groupSorting) // it names columns by position
		}
		g.remove(groupOffset, groupOrdinal)
		for _, c := range g.list(groupChunks) {
			// The page index has positions of its own, outside the footer.
			c.remove(chunkOffsetIndex, chunkOffsetIndexSize, chunkColumnIndex, chunkColumnIndexSize)
			c.set(i64(chunkOffset, 0))
			for _, id := range []int16{metaFirstPage, metaIndexPage, metaDictionaryPage, metaBloomFilter} {
				if position := c.field(chunkMeta).field(id); position != nil && position.number > 0 {
					position.number += shift
				}
			}
		}
	}
	all := j.footer.field(fileGroups)
	all.children = append(all.children, groups...)
	j.footer.field(fileRows).number += int64(part.Rows)
	j.pieces, j.ends = append(j.pieces, part.source), append(j.ends, shift+part.dataSize)
	return nil
}

// Rows returns how many rows the parts so far have.
func (j *Joint) Rows() int { return int(j.footer.int(fileRows)) }

func (j *Joint) size() int64 {
	if len(j.ends) == 0 {
		return 0
	}
	return j.ends[len(j.ends)-1]
}

// File returns the combined file. No part may be added afterwards.
func (j *Joint) File() *io.SectionReader {
	end := withTrailer(j.footer.appendTo(nil))
	j.pieces, j.ends = append(j.pieces, bytes.NewReader(end)), append(j.ends, j.size()+int64(len(end)))
	return io.NewSectionReader(j, 0, j.size())
}

func withTrailer(footer []byte) []byte {
	return slices.Concat(footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(magic))
}

// ReadAt does not check bounds. Use it only through [Joint.File].
func (j *Joint) ReadAt(p []byte, offset int64) (read int, _ error) {
	for i := sort.Search(len(j.ends), func(i int) bool { return j.ends[i] > offset }); read < len(p); i++ {
		var start int64
		if i > 0 {
			start = j.ends[i-1]
		}
		size := min(int64(len(p)-read), j.ends[i]-offset)
		if err := readAt(j.pieces[i], p[read:][:size], offset-start); err != nil {
			return read, err
		}
		read, offset = read+int(size), offset+size
	}
	return read, nil
}
