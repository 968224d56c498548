package parquet

import (
	"encoding/binary"
	"errors"
	"slices"
)

// A node is a value in Thrift's compact protocol, parsed without a schema.
//
// A footer is edited as such a tree because a round trip through structs loses
// the fields that they lack, and turns an absent null count into a count of
// zero, after which other readers skip the rows that are null.
type node struct {
	id       int16 // as a field of a struct
	kind     byte
	itemKind byte  // of a list
	number   int64 // an integer, or the byte of a bool or an i8
	bytes    []byte
	children []*node // a struct's fields or a list's items
}

const (
	kindStop byte = iota
	kindTrue
	kindFalse
	kindI8
	kindI16
	kindI32
	kindI64
	kindDouble
	kindBinary
	kindList
	kindSet
	_ // Parquet has no maps
	kindStruct
)

const maxThriftDepth = 16

var (
	errShortThrift = errors.New("its metadata ends too early")
	errBadThrift   = errors.New("its metadata cannot be parsed")
)

// parseStruct returns the struct that data starts with, and its size.
func parseStruct(data []byte) (*node, int, error) {
	p := thriftParser{rest: data}
	root := &node{kind: kindStruct}
	p.value(root, 0)
	return root, len(data) - len(p.rest), p.err
}

type thriftParser struct {
	rest []byte
	err  error
}

func (p *thriftParser) fail(err error) {
	p.rest = nil
	if p.err == nil {
		p.err = err
	}
}

func (p *thriftParser) take(size uint64) []byte {
	if size > uint64(len(p.rest)) {
		p.fail(errShortThrift)
		return []byte{0}
	}
	taken := p.rest[:size]
	p.rest = p.rest[size:]
	return taken
}

func (p *thriftParser) unsigned() uint64 {
	n, size := binary.Uvarint(p.rest)
	switch {
	case size == 0:
		p.fail(errShortThrift)
	case size < 0:
		p.fail(errBadThrift)
	default:
		p.rest = p.rest[size:]
	}
	return n
}

func (p *thriftParser) signed() int64 {
	n := p.unsigned()
	return int64(n>>1) ^ -int64(n&1)
}

func (p *thriftParser) value(n *node, depth int) {
	switch n.kind {
	case kindTrue, kindFalse, kindI8:
		n.number = int64(p.take(1)[0])
	case kindI16, kindI32, kindI64:
		n.number = p.signed()
	case kindDouble:
		n.bytes = p.take(8)
	case kindBinary:
		n.bytes = p.take(p.unsigned())
	case kindList, kindSet:
		p.items(n, depth)
	case kindStruct:
		p.fields(n, depth)
	default:
		p.fail(errBadThrift)
	}
}

func (p *thriftParser) child(parent, child *node, depth int) {
	parent.children = append(parent.children, child)
	if depth >= maxThriftDepth {
		p.fail(errBadThrift)
	} else if parent.kind != kindStruct || child.kind > kindFalse { // a bool field is all in its header
		p.value(child, depth+1)
	}
}

func (p *thriftParser) items(list *node, depth int) {
	header := p.take(1)[0]
	size := uint64(header >> 4)
	list.itemKind = header & 15
	if size == 15 {
		size = p.unsigned()
	}
	for ; size > 0 && p.err == nil; size-- {
		p.child(list, &node{kind: list.itemKind}, depth)
	}
}

func (p *thriftParser) fields(parent *node, depth int) {
	var id int16
	for header := p.take(1)[0]; header&15 != kindStop; header = p.take(1)[0] {
		id += int16(header >> 4)
		if header>>4 == 0 {
			id = int16(p.signed())
		}
		p.child(parent, &node{id: id, kind: header & 15}, depth)
	}
}

func (n *node) appendTo(data []byte) []byte {
	switch n.kind {
	case kindTrue, kindFalse, kindI8:
		return append(data, byte(n.number))
	case kindI16, kindI32, kindI64:
		return binary.AppendVarint(data, n.number)
	case kindDouble:
		return append(data, n.bytes...)
	case kindBinary:
		return append(binary.AppendUvarint(data, uint64(len(n.bytes))), n.bytes...)
	case kindStruct:
		return n.appendFields(data)
	}
	data = append(data, byte(min(len(n.children), 15))<<4|n.itemKind)
	if len(n.children) >= 15 {
		data = binary.AppendUvarint(data, uint64(len(n.children)))
	}
	for _, item := range n.children {
		data = item.appendTo(data)
	}
	return data
}

func (n *node) appendFields(data []byte) []byte {
	var previous int16
	for _, field := range n.children {
		if step := field.id - previous; step > 0 && step <= 15 {
			data = append(data, byte(step)<<4|field.kind)
		} else {
			data = binary.AppendVarint(append(data, field.kind), int64(field.id))
		}
		previous = field.id
		if field.kind > kindFalse {
			data = field.appendTo(data)
		}
	}
	return append(data, kindStop)
}

// field returns nil for a field that is absent. Like the other getters, it can be called on nil.
func (n *node) field(id int16) *node {
	if n != nil && n.kind == kindStruct {
		for _, field := range n.children {
			if field.id == id {
				return field
			}
		}
	}
	return nil
}

func (n *node) get(id int16) node {
	if field := n.field(id); field != nil {
		return *field
	}
	return node{}
}

func (n *node) has(id int16) bool     { return n.field(id) != nil }
func (n *node) int(id int16) int64    { return n.get(id).number }
func (n *node) text(id int16) string  { return string(n.get(id).bytes) }
func (n *node) is(id int16) bool      { return n.get(id).kind == kindTrue }
func (n *node) list(id int16) []*node { return n.get(id).children }

// set adds fields, or replaces those with their ids.
func (n *node) set(fields ...*node) {
	for _, field := range fields {
		n.remove(field.id)
		n.children = append(n.children, field)
	}
	slices.SortStableFunc(n.children, func(a, b *node) int { return int(a.id) - int(b.id) })
}

func (n *node) remove(ids ...int16) {
	n.children = slices.DeleteFunc(n.children, func(field *node) bool { return slices.Contains(ids, field.id) })
}

func i32[T ~int | ~int32](id int16, value T) *node {
	return &node{id: id, kind: kindI32, number: int64(value)}
}

func i64[T int | int64](id int16, value T) *node {
	return &node{id: id, kind: kindI64, number: int64(value)}
}

func text(id int16, value string) *node { return &node{id: id, kind: kindBinary, bytes: []byte(value)} }

func structOf(id int16, fields ...*node) *node {
	return &node{id: id, kind: kindStruct, children: fields}
}

func listOf(id int16, itemKind byte, items ...*node) *node {
	return &node{id: id, kind: kindList, itemKind: itemKind, children: items}
}
