package parquet

import (
	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// The functions here follow the format's LogicalTypes.md, with its rules for the lists and maps of older writers.

func (b *branch) name() string { return b.element.text(elementName) }

func (b *branch) repeats() bool {
	return format.FieldRepetitionType(b.element.int(elementRepetition)) == format.Repeated
}

// newAssembler returns the assembler of a field. A field that repeats is a list, which is never null.
func newAssembler(b *branch) *assembler {
	if b.repeats() {
		return listAssembler(b.definition-1, b, valueAssembler(b))
	}
	return valueAssembler(b)
}

// valueAssembler returns the assembler of one value of b, whether or not b repeats.
func valueAssembler(b *branch) *assembler {
	a := annotation{b.element, b.element.field(elementLogical)}
	isList, isMap := a.is(logicalList, deprecated.List), a.is(logicalMap, deprecated.Map, deprecated.MapKeyValue)
	switch {
	case b.leaf != nil:
		return &assembler{kind: b.leaf.kind, present: b.definition, leaves: []*cursor{{leaf: b.leaf}}}
	case !isList && !isMap, len(b.children) != 1, !b.children[0].repeats():
		return structAssembler(b)
	}
	repeated := b.children[0]
	switch fields := repeated.children; {
	case isMap && len(fields) == 2:
		entries := structAssembler(repeated)
		m, kind := listAssembler(b.definition, repeated, entries), arrow.MapOf(entries.children[0].kind, entries.children[1].kind)
		m.kind, entries.kind = kind, kind.Elem()
		return m
	case len(fields) == 1 && !fields[0].repeats() && repeated.name() != "array" && repeated.name() != b.name()+"_tuple":
		return listAssembler(b.definition, repeated, newAssembler(fields[0]))
	}
	return listAssembler(b.definition, repeated, valueAssembler(repeated))
}

func listAssembler(present int32, repeated *branch, item *assembler) *assembler {
	return &assembler{kind: arrow.ListOf(item.kind), present: present, repeated: repeated, children: []*assembler{item}, leaves: item.leaves}
}

func structAssembler(b *branch) *assembler {
	a := &assembler{present: b.definition}
	var fields []arrow.Field
	for _, child := range b.children {
		field := newAssembler(child)
		a.children, a.leaves = append(a.children, field), append(a.leaves, field.leaves...)
		fields = append(fields, arrow.Field{Name: child.name(), Type: field.kind, Nullable: true})
	}
	a.kind = arrow.StructOf(fields...)
	return a
}
