// Package arrowipc reads and writes Arrow's IPC files and streams.
package arrowipc

import (
	"bufio"
	"cmp"
	"errors"
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

// FileMagic starts and ends a file. A stream has none.
const FileMagic = "ARROW1"

// maxBatchBytes bounds a record batch, which the library holds whole.
const maxBatchBytes = 1 << 30

// A budget is an allocator that stops a reader which asks for too much memory. It panics, because an allocator cannot return an error.
type budget struct {
	limits        table.Limits
	batch, wholly int64
}

func (b *budget) Allocate(size int) []byte {
	b.batch, b.wholly = b.batch+int64(size), b.wholly+int64(size)
	if b.batch > maxBatchBytes {
		panic(fault.Code("block_too_large").Refusef("a record batch unpacks to more than %d bytes: write smaller ones, or Parquet", maxBatchBytes))
	} else if err := b.limits.CheckSize(0, b.wholly); err != nil {
		panic(err)
	}
	return memory.DefaultAllocator.Allocate(size)
}

func (b *budget) Reallocate(size int, old []byte) []byte {
	bigger := b.Allocate(size)
	copy(bigger, old)
	return bigger
}

func (*budget) Free([]byte) {}

// Scan reads a file or a stream.
func Scan(file *io.SectionReader, limits table.Limits, visit table.Visit) (err error) {
	var visitErr error
	defer func() { // the library trusts what it reads
		switch cause := recover(); {
		case visitErr != nil:
			err = visitErr
		case cause != nil && !isRefusal(cause):
			err = damaged(cause)
		case cause != nil:
			err = cause.(error)
		case err != nil && !isRefusal(err):
			err = damaged(err)
		}
	}()
	spent := &budget{limits: limits}
	schema, next, err := open(file, spent)
	if err != nil {
		return err
	}
	fields, err := storedFields(schema, limits)
	if err != nil {
		return err
	}
	var lines []int
	var rows, announced int64
	gatherer := &table.Gatherer{Fields: fields, Limits: limits, Full: func(columns []arrow.Array) error {
		lines, rows = table.Positions(lines, int(rows), columns[0].Len()), rows+int64(columns[0].Len())
		visitErr = visit(table.Run{Fields: fields, Columns: columns, Lines: lines})
		return visitErr
	}}
	for visitErr = visit(table.Run{Fields: fields}); visitErr == nil && err == nil; spent.batch = 0 {
		var record arrow.Record
		if record, err = next(); errors.Is(err, io.EOF) {
			return gatherer.Flush()
		} else if err != nil {
			break
		}
		announced += record.NumRows()
		if err = cmp.Or(limits.CheckSize(announced, 0), checkNestedSize(record)); err == nil {
			err = gatherer.WriteRows(storages(record.Columns()), nil)
		}
	}
	return err
}

func isRefusal(cause any) bool {
	err, _ := cause.(error)
	return fault.IsRefusal(err)
}

func damaged(cause any) error {
	return fault.Code("damaged_file").Refusef("it is damaged, or is not Arrow IPC that sluice can read (%.200v): have it sent again, or as Parquet", cause)
}

func open(file *io.SectionReader, allocator memory.Allocator) (*arrow.Schema, func() (arrow.Record, error), error) {
	start := make([]byte, len(FileMagic))
	_, _ = file.ReadAt(start, 0)
	if string(start) == FileMagic {
		reader, err := ipc.NewFileReader(file, ipc.WithAllocator(allocator))
		if err != nil {
			return nil, nil, err
		}
		return reader.Schema(), reader.Read, nil
	} else if string(start[:4]) != "\xff\xff\xff\xff" {
		return nil, nil, errors.New("it does not start as one")
	}
	reader, err := ipc.NewReader(bufio.NewReader(file), ipc.WithAllocator(allocator))
	if err != nil {
		return nil, nil, err
	}
	return reader.Schema(), reader.Read, nil
}

func storedFields(schema *arrow.Schema, limits table.Limits) (fields []arrow.Field, _ error) {
	for _, field := range schema.Fields() {
		kind := field.Type
		if extension, ok := kind.(arrow.ExtensionType); ok {
			kind = extension.StorageType()
		}
		if err := checkNested(field.Name, kind, 0, limits); err != nil {
			return nil, err
		}
		fields = append(fields, arrow.Field{Name: field.Name, Type: table.Stored(kind), Nullable: true})
	}
	if len(fields) == 0 {
		return nil, errors.New("it has no columns")
	}
	return fields, limits.CheckColumns(len(fields))
}

// checkNested refuses a column that is too deep, or that has a part with no JSON form.
func checkNested(name string, kind arrow.DataType, depth int, limits table.Limits) error {
	nested, ok := kind.(arrow.NestedType)
	if !ok {
		return limits.CheckNesting(depth)
	} else if !table.IsNested(kind) {
		return fault.Code("unreadable_column", "column", name).Refusef("column %q has the type %s, which sluice cannot read: give it a plain type, or leave it out", name, kind.Name())
	}
	for _, field := range nested.Fields() {
		if err := checkNested(name, field.Type, depth+1, limits); err != nil {
			return err
		}
	}
	return nil
}

// checkNestedSize bounds the JSON of a record batch. A list of nulls takes no memory, so the budget does not see it.
func checkNestedSize(record arrow.Record) error {
	const most = maxBatchBytes / 8
	var values int64
	var count func(arrow.ArrayData)
	count = func(data arrow.ArrayData) {
		for _, child := range data.Children() {
			values += int64(min(child.Len(), most+1))
			count(child)
		}
	}
	for _, column := range record.Columns() {
		count(column.Data())
	}
	if values > most {
		return fault.Code("block_too_large").Refusef("a record batch has more than %d nested values: write smaller ones, or Parquet", most)
	}
	return nil
}

func storages(columns []arrow.Array) (plain []arrow.Array) {
	for _, column := range columns {
		if extension, ok := column.(array.ExtensionArray); ok {
			column = extension.Storage()
		}
		plain = append(plain, column)
	}
	return plain
}
