package parquet

import (
	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// describe takes text, a boolean, a 64-bit number, a decimal, a date or a time in microseconds.
func describe(field arrow.Field) (*node, *leaf) {
	l, repetition := &leaf{path: []string{field.Name}}, format.Required
	if field.Nullable {
		l.maxDefinition, repetition = 1, format.Optional
	}
	element := structOf(0, i32(elementRepetition, repetition), text(elementName, field.Name))
	switch kind := field.Type.(type) {
	case *arrow.BooleanType:
		l.physical = format.Boolean
	case *arrow.Int64Type:
		l.physical = format.Int64
	case *arrow.Float64Type:
		l.physical = format.Double
	case *arrow.Date32Type:
		l.physical = format.Int32
		element.set(i32(elementConverted, deprecated.Date), structOf(elementLogical, structOf(logicalDate)))
	case *arrow.TimestampType:
		l.physical = format.Int64
		isUTC := &node{id: timeIsUTC, kind: kindFalse}
		if kind.TimeZone != "" {
			isUTC.kind = kindTrue
		}
		element.set(structOf(elementLogical, structOf(logicalTimestamp, isUTC, structOf(timeUnit, structOf(unitMicros)))))
	case *arrow.Decimal128Type:
		l.physical = format.FixedLenByteArray
		element.set(i32(elementLength, arrow.Decimal128SizeBytes), i32(elementConverted, deprecated.Decimal),
			i32(elementScale, kind.Scale), i32(elementPrecision, kind.Precision),
			structOf(elementLogical, structOf(logicalDecimal, i32(decimalScale, kind.Scale), i32(decimalPrecision, kind.Precision))))
	default:
		l.physical = format.ByteArray
		element.set(i32(elementConverted, deprecated.UTF8), structOf(elementLogical, structOf(logicalString)))
	}
	element.set(i32(elementType, l.physical))
	l.width = valueWidth(l.physical, element)
	return element, l
}
