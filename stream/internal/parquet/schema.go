package parquet

import (
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// A Column is a top-level field.
type Column struct {
	Name string
	// Type is what [File.Scan] gives, which for a nested column is JSON text.
	// It is nil if the column has a decimal of more than 38 digits. Such a column is carried along, and cannot be read as an array.
	Type arrow.DataType
	// Nested is the list, struct or map that [File.ScanNested] gives. It is nil for a flat column.
	Nested arrow.DataType

	elements, leaves span // in the footer's lists
	root             *branch
}

type span struct{ from, to int }

// A branch is a schema element, with those under it.
type branch struct {
	element                *node
	definition, repetition int32 // the levels at which it is present, and repeats
	children               []*branch
	leaf                   *leaf // nil for a group
}

// A leaf is a column as it is stored.
type leaf struct {
	path          []string
	index, column int
	physical      format.Type
	width         int // of a decoded value; zero for byte arrays
	maxDefinition int32
	maxRepetition int32
	kind          arrow.DataType
}

func (f *File) readSchema(elements []*node) error {
	if len(elements) < 2 {
		return damaged("it has no columns")
	}
	next := 1
	for range elements[0].int(elementChildren) {
		c := Column{elements: span{from: next}, leaves: span{from: len(f.leaves)}, root: &branch{}}
		if err := f.readElement(elements, &next, c.root, leaf{column: len(f.Columns)}); err != nil {
			return err
		}
		c.Name, c.elements.to, c.leaves.to = elements[c.elements.from].text(elementName), next, len(f.leaves)
		if l := f.leaves[c.leaves.from]; len(l.path) == 1 && l.maxRepetition == 0 {
			c.Type = l.kind
		} else if !slices.ContainsFunc(f.leaves[c.leaves.from:], func(l *leaf) bool { return l.kind == nil }) {
			c.Type, c.Nested = arrow.BinaryTypes.String, newAssembler(c.root).kind
		}
		f.Columns = append(f.Columns, c)
	}
	if next != len(elements) {
		return damaged("its schema has stray entries")
	}
	return nil
}

// readElement fills b from elements[*next], and adds the leaves under it. l holds what they inherit.
func (f *File) readElement(elements []*node, next *int, b *branch, l leaf) error {
	if err := f.limits.CheckNesting(len(l.path)); err != nil {
		return err
	}
	if *next == len(elements) {
		return damaged("its schema ends too early")
	}
	element := elements[*next]
	*next++
	l.path = append(slices.Clip(l.path), element.text(elementName))
	switch format.FieldRepetitionType(element.int(elementRepetition)) {
	case format.Repeated:
		l.maxDefinition, l.maxRepetition = l.maxDefinition+1, l.maxRepetition+1
	case format.Optional:
		l.maxDefinition++
	}
	*b = branch{element: element, definition: l.maxDefinition, repetition: l.maxRepetition}
	if children := element.int(elementChildren); children > 0 {
		for i := range children {
			b.children = append(b.children, &branch{})
			if err := f.readElement(elements, next, b.children[i], l); err != nil {
				return err
			}
		}
		return nil
	}
	l.physical = format.Type(element.int(elementType))
	l.width = valueWidth(l.physical, element)
	if !element.has(elementType) || l.width <= 0 && l.physical != format.ByteArray {
		return damaged("column %q has no known type", l.path[0])
	}
	if err := f.limits.CheckCell(l.width); err != nil {
		return err
	}
	l.kind, b.leaf = f.arrowType(element, &l), &l
	l.index, f.leaves = len(f.leaves), append(f.leaves, &l)
	return f.limits.CheckColumns(len(f.leaves))
}

func valueWidth(physical format.Type, element *node) int {
	switch physical {
	case format.Boolean:
		return 1
	case format.Int32, format.Float:
		return 4
	case format.Int64, format.Double:
		return 8
	case format.Int96:
		return 12
	case format.FixedLenByteArray:
		return int(element.int(elementLength))
	}
	return 0
}

// An annotation is a leaf's logical type, or the converted type that older writers give instead.
type annotation struct{ element, logical *node }

func (a annotation) is(logical int16, converted ...deprecated.ConvertedType) bool {
	return a.logical.has(logical) || a.was(converted...)
}

func (a annotation) was(converted ...deprecated.ConvertedType) bool {
	return a.element.has(elementConverted) && slices.Contains(converted, deprecated.ConvertedType(a.element.int(elementConverted)))
}

func (a annotation) unsigned() bool {
	return a.logical.field(logicalInteger).get(integerIsSigned).kind == kindFalse || a.was(deprecated.Uint32, deprecated.Uint64)
}

func (a annotation) unit(logical int16) arrow.TimeUnit {
	switch unit := a.logical.field(logical).field(timeUnit); {
	case unit.has(unitMillis), unit == nil && a.was(deprecated.TimestampMillis):
		return arrow.Millisecond
	case unit.has(unitMicros), unit == nil:
		return arrow.Microsecond
	}
	return arrow.Nanosecond
}

func (a annotation) decimal() arrow.DataType {
	precision, scale := a.element.int(elementPrecision), a.element.int(elementScale)
	if d := a.logical.field(logicalDecimal); d != nil {
		precision, scale = d.int(decimalPrecision), d.int(decimalScale)
	}
	if precision < 1 || precision > 38 || scale < 0 || scale > precision {
		return nil
	}
	return &arrow.Decimal128Type{Precision: int32(precision), Scale: int32(scale)}
}

func (f *File) arrowType(element *node, l *leaf) arrow.DataType {
	a := annotation{element, element.field(elementLogical)}
	switch physical := l.physical; {
	case physical == format.Boolean:
		return arrow.FixedWidthTypes.Boolean
	case physical == format.Float:
		return arrow.PrimitiveTypes.Float32
	case physical == format.Double:
		return arrow.PrimitiveTypes.Float64
	case physical == format.Int96 && f.int96 == Int96UTC: // nanoseconds would not reach the year 9999
		return &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}
	case physical == format.Int96:
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	case a.is(logicalDecimal, deprecated.Decimal):
		return a.decimal()
	case physical == format.Int32:
		return a.int32Type()
	case physical == format.Int64:
		return a.int64Type()
	case l.width == 0 && (a.is(logicalString, deprecated.UTF8) || a.is(logicalEnum, deprecated.Enum) || a.is(logicalJSON, deprecated.Json)),
		l.width == 16 && a.is(logicalUUID):
		return arrow.BinaryTypes.String
	case l.width == 0:
		return arrow.BinaryTypes.Binary
	case l.width == 2 && a.is(logicalFloat16):
		return arrow.FixedWidthTypes.Float16
	}
	return &arrow.FixedSizeBinaryType{ByteWidth: l.width}
}

func (a annotation) int32Type() arrow.DataType {
	switch {
	case a.is(logicalDate, deprecated.Date):
		return arrow.FixedWidthTypes.Date32
	case a.is(logicalTime, deprecated.TimeMillis):
		return arrow.FixedWidthTypes.Time32ms
	case a.unsigned():
		return arrow.PrimitiveTypes.Uint32
	}
	return arrow.PrimitiveTypes.Int32
}

func (a annotation) int64Type() arrow.DataType {
	switch {
	case a.is(logicalTimestamp, deprecated.TimestampMillis, deprecated.TimestampMicros):
		kind := &arrow.TimestampType{Unit: a.unit(logicalTimestamp)}
		if stamp := a.logical.field(logicalTimestamp); stamp == nil || stamp.is(timeIsUTC) {
			kind.TimeZone = "UTC"
		}
		return kind
	case a.is(logicalTime, deprecated.TimeMicros):
		return &arrow.Time64Type{Unit: max(a.unit(logicalTime), arrow.Microsecond)}
	case a.unsigned():
		return arrow.PrimitiveTypes.Uint64
	}
	return arrow.PrimitiveTypes.Int64
}
