package parquet

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	flatbuffers "github.com/google/flatbuffers/go"
)

// The slots and constants of Arrow's Message.fbs and Schema.fbs.
const (
	messageVersion, messageKind, messageHeader, messageSlots = 0, 1, 2, 5
	schemaFields, schemaMetadata, schemaSlots                = 1, 2, 4
	fieldName, fieldNullable, fieldKind, fieldType           = 0, 1, 2, 3
	fieldChildren, fieldSlots                                = 5, 7

	headerIsSchema, typeUTF8, typeBool = 1, 5, 6
	continuation                       = "\xff\xff\xff\xff"
)

// extendArrowSchema drops, renames and adds fields in the schema that Arrow's writers store, which is the only place for a
// column's time zone. The new message embeds the old one and points to its fields, so types that sluice does not know survive.
func extendArrowSchema(encoded string, kept []bool, names []string, added []arrow.Field) (extended string, ok bool) {
	defer func() { ok = recover() == nil && ok }() // flatbuffers leaves bounds to the runtime
	framed, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return "", false
	}
	old := bytes.TrimPrefix(framed, []byte(continuation))[4:]
	message := flatbuffers.Table{Bytes: old, Pos: flatbuffers.GetUOffsetT(old)}
	schema := flatbuffers.Table{Bytes: old, Pos: pointee(message, messageHeader)}
	fieldList := pointee(schema, schemaFields)
	if int(schema.GetUint32(fieldList)) != len(kept) {
		return "", false
	}

	b := flatbuffers.NewBuilder(len(old) + 1024)
	b.Prep(8, len(old))
	for _, octet := range slices.Backward(old) {
		b.PlaceByte(octet)
	}
	oldStart := b.Offset() // a builder counts from the end
	var fields []flatbuffers.UOffsetT
	for i, keep := range kept {
		field := flatbuffers.Table{Bytes: old, Pos: schema.Indirect(fieldList + flatbuffers.UOffsetT(4+4*i))}
		if keep && names != nil {
			fields = append(fields, renameField(b, field, oldStart, names[i]))
		} else if keep {
			fields = append(fields, oldStart-field.Pos)
		}
	}
	for _, field := range added {
		fields = append(fields, buildField(b, field))
	}
	newFields := buildList(b, fields)
	b.StartObject(schemaSlots)
	b.PrependUOffsetTSlot(schemaFields, newFields, 0)
	if metadata := pointee(schema, schemaMetadata); metadata != 0 {
		b.PrependUOffsetTSlot(schemaMetadata, oldStart-metadata, 0)
	}
	newSchema := b.EndObject()
	b.StartObject(messageSlots)
	b.PrependInt16Slot(messageVersion, message.GetInt16Slot(slotOffset(messageVersion), 0), 0)
	b.PrependByteSlot(messageKind, headerIsSchema, 0)
	b.PrependUOffsetTSlot(messageHeader, newSchema, 0)
	b.Finish(b.EndObject())
	framed = binary.LittleEndian.AppendUint32([]byte(continuation), uint32(len(b.FinishedBytes())))
	return base64.StdEncoding.EncodeToString(append(framed, b.FinishedBytes()...)), true
}

func slotOffset(slot int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*slot) }

// pointee returns the position of what a slot points at, or zero.
func pointee(t flatbuffers.Table, slot int) flatbuffers.UOffsetT {
	if offset := t.Offset(slotOffset(slot)); offset != 0 {
		return t.Indirect(t.Pos + flatbuffers.UOffsetT(offset))
	}
	return 0
}

func buildList(b *flatbuffers.Builder, items []flatbuffers.UOffsetT) flatbuffers.UOffsetT {
	b.StartVector(4, len(items), 4)
	for _, item := range slices.Backward(items) {
		b.PrependUOffsetT(item)
	}
	return b.EndVector(len(items))
}

func renameField(b *flatbuffers.Builder, old flatbuffers.Table, oldStart flatbuffers.UOffsetT, name string) flatbuffers.UOffsetT {
	text := b.CreateString(name)
	b.StartObject(fieldSlots)
	b.PrependUOffsetTSlot(fieldName, text, 0)
	b.PrependBoolSlot(fieldNullable, old.GetBoolSlot(slotOffset(fieldNullable), false), false)
	b.PrependByteSlot(fieldKind, old.GetByteSlot(slotOffset(fieldKind), 0), 0)
	for slot := fieldType; slot < fieldSlots; slot++ {
		if part := pointee(old, slot); part != 0 {
			b.PrependUOffsetTSlot(slot, oldStart-part, 0)
		}
	}
	return b.EndObject()
}

func buildField(b *flatbuffers.Builder, field arrow.Field) flatbuffers.UOffsetT {
	name, children := b.CreateString(field.Name), buildList(b, nil)
	b.StartObject(0)
	kind, details := byte(typeUTF8), b.EndObject()
	if field.Type.ID() == arrow.BOOL {
		kind = typeBool
	}
	b.StartObject(fieldSlots)
	b.PrependUOffsetTSlot(fieldName, name, 0)
	b.PrependBoolSlot(fieldNullable, field.Nullable, false)
	b.PrependByteSlot(fieldKind, kind, 0)
	b.PrependUOffsetTSlot(fieldType, details, 0)
	b.PrependUOffsetTSlot(fieldChildren, children, 0)
	return b.EndObject()
}
