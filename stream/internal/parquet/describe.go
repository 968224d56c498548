package parquet

import (
	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

var physicalTypes = map[arrow.Type]format.Type{
	arrow.BOOL: format.Boolean, arrow.FLOAT32: format.Float, arrow.FLOAT64: format.Double,
	arrow.INT32: format.Int32, arrow.UINT32: format.Int32, arrow.DATE32: format.Int32, arrow.TIME32: format.Int32,
	arrow.INT64: format.Int64, arrow.UINT64: format.Int64, arrow.TIMESTAMP: format.Int64, arrow.TIME64: format.Int64,
	arrow.DECIMAL128: format.FixedLenByteArray, arrow.FLOAT16: format.FixedLenByteArray, arrow.FIXED_SIZE_BINARY: format.FixedLenByteArray,
	arrow.STRING: format.ByteArray, arrow.BINARY: format.ByteArray,
}

// describe returns a field's schema element and leaf. The field's type must be one that a [Column] can have.
func describe(field arrow.Field) (*node, *leaf) {
	l, repetition := &leaf{path: []string{field.Name}, physical: physicalTypes[field.Type.ID()]}, format.Required
	if field.Nullable {
		l.maxDefinition, repetition = 1, format.Optional
	}
	element := structOf(0, i32(elementType, l.physical), i32(elementRepetition, repetition), text(elementName, field.Name))
	if l.physical == format.FixedLenByteArray {
		element.set(i32(elementLength, field.Type.(arrow.FixedWidthDataType).Bytes()))
	}
	switch kind := field.Type.(type) {
	case *arrow.StringType:
		element.set(i32(elementConverted, deprecated.UTF8), structOf(elementLogical, structOf(logicalString)))
	case *arrow.Uint32Type:
		element.set(i32(elementConverted, deprecated.Uint32))
	case *arrow.Uint64Type:
		element.set(i32(elementConverted, deprecated.Uint64))
	case *arrow.Float16Type:
		element.set(structOf(elementLogical, structOf(logicalFloat16)))
	case *arrow.Date32Type:
		element.set(i32(elementConverted, deprecated.Date), structOf(elementLogical, structOf(logicalDate)))
	case *arrow.Time32Type:
		element.set(timeType(logicalTime, kind.Unit, false))
	case *arrow.Time64Type:
		element.set(timeType(logicalTime, kind.Unit, false))
	case *arrow.TimestampType:
		element.set(timeType(logicalTimestamp, kind.Unit, kind.TimeZone != ""))
	case *arrow.Decimal128Type:
		element.set(i32(elementConverted, deprecated.Decimal), i32(elementScale, kind.Scale), i32(elementPrecision, kind.Precision),
			structOf(elementLogical, structOf(logicalDecimal, i32(decimalScale, kind.Scale), i32(decimalPrecision, kind.Precision))))
	}
	l.width = valueWidth(l.physical, element)
	return element, l
}

// timeType relies on Arrow and Parquet using the same numbers for milliseconds, microseconds and nanoseconds.
func timeType(logical int16, unit arrow.TimeUnit, hasZone bool) *node {
	isUTC := &node{id: timeIsUTC, kind: kindFalse}
	if hasZone {
		isUTC.kind = kindTrue
	}
	return structOf(elementLogical, structOf(logical, isUTC, structOf(timeUnit, structOf(int16(unit)))))
}
