package shape

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
	"sluice/sinks"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/table"
)

// An Env is the part of the settings that shapes need.
type Env struct {
	HashKey string
	Limits  table.Limits
	Files   map[string]formats.Input // how to read the files of codes
}

// A shorter key could be guessed, and with it every phone number.
const minHashKey = 16

// A Shaper applies a [Shape] to the rows of one table. It is not safe for concurrent use.
type Shaper struct {
	Fields []arrow.Field // of the output
	From   []int         // for each output column, its position in the input
	// Version changes when the codes or the hash key change.
	Version string

	edits [][]textEdit
	texts []table.TextBuilder
	a, b  []byte
}

// A textEdit appends the new form of a value to out.
type textEdit func(out, value []byte) []byte

// NewShaper prepares a shape, which may be nil, for the input's fields. phoneColumn may be empty.
// A column that cannot be read has a nil type, and can only be left out.
func (e Env) NewShaper(ctx context.Context, s *Shape, phoneColumn string, in []arrow.Field) (*Shaper, error) {
	header := column.Names(in)
	s = cmp.Or(s, &Shape{}).withAuditPhoneMask(phoneColumn, header)
	var missing error
	find := func(setting, name string) int {
		found, err := column.Find(header, column.Named(name, name, setting))
		if err != nil {
			missing = cmp.Or(missing, err)
			return 0
		}
		return found[0]
	}
	out, edits, version := slices.Clone(in), make([][]textEdit, len(in)), sha256.New()
	for _, name := range sortedKeys(s.Decode) {
		texts, err := e.loadCodes(ctx, s.Decode[name])
		if err != nil {
			return nil, err
		}
		at := find("decode", name)
		edits[at] = append(edits[at], decoding(texts))
		_ = json.NewEncoder(version).Encode(texts) // text cannot fail
	}
	for _, name := range sortedKeys(s.Mask) {
		at, edit := find("mask", name), textEdit(s.Mask[name].stars)
		if s.Mask[name].Hash {
			if len(e.HashKey) < minHashKey {
				return nil, fault.Usagef("a hash needs a secret key of %d characters or more: set SLUICE_HASH_KEY, or hash_key in the configuration", minHashKey)
			}
			edit = hashing(e.HashKey)
			version.Write(edit(nil, []byte("version")))
		}
		edits[at] = append(edits[at], edit)
	}
	for _, name := range sortedKeys(s.Rename) {
		out[find("rename", name)].Name = s.Rename[name]
	}
	h := &Shaper{Version: fmt.Sprintf("%.6x", version.Sum(nil))}
	if len(s.Select) == 0 {
		h.From = column.All(len(in))
	}
	for _, name := range s.Select {
		h.From = append(h.From, find("select", name))
	}
	for _, name := range s.Drop {
		dropped := find("drop", name)
		h.From = slices.DeleteFunc(h.From, func(at int) bool { return at == dropped })
	}
	if missing != nil {
		return nil, missing
	}
	return h, h.setOutput(out, edits, s)
}

// setOutput keeps the fields and the edits of the columns in h.From.
func (h *Shaper) setOutput(all []arrow.Field, edits [][]textEdit, s *Shape) error {
	for _, at := range h.From {
		field := all[at]
		if edits[at] != nil && field.Type != nil {
			field.Type = arrow.BinaryTypes.String
		}
		if len(s.Rename)+len(s.Select) > 0 && slices.ContainsFunc(h.Fields, func(other arrow.Field) bool { return other.Name == field.Name }) {
			return fault.Usagef("two columns would be named %q: fix select or rename", field.Name)
		}
		h.Fields, h.edits = append(h.Fields, field), append(h.edits, edits[at])
	}
	if len(h.Fields) == 0 {
		return fault.Usagef("no column is left: fix select or drop")
	}
	h.texts = make([]table.TextBuilder, len(h.Fields))
	return nil
}

// NewLoadShaper is [Env.NewShaper] for a load into a target. Its output always has audit_ok.
// It ignores the load's own columns, which the sink adds later.
func (e Env) NewLoadShaper(ctx context.Context, s *Shape, phoneColumn string, in []arrow.Field) (*Shaper, error) {
	own := *cmp.Or(s, &Shape{})
	isFixed := func(name string) bool { return sinks.IsLoadColumn(name) || column.SameName(name, column.AuditOK.Name) }
	own.Drop = slices.DeleteFunc(slices.Clone(own.Drop), isFixed)
	if len(own.Select) > 0 {
		own.Select = append(slices.DeleteFunc(slices.Clone(own.Select), isFixed), column.AuditOK.Name)
	}
	return e.NewShaper(ctx, &own, phoneColumn, in)
}

// PhoneEditor returns a function that gives an audit_phone as a target got it, or "" if the shape leaves it out.
func (e Env) PhoneEditor(ctx context.Context, s *Shape, phoneColumn string, header []string) (func(phone string) string, error) {
	s = cmp.Or(s, &Shape{})
	masks := maps.Clone(s.withAuditPhoneMask(phoneColumn, header).Mask)
	maps.DeleteFunc(masks, func(name string, _ Mask) bool { return !column.SameName(name, column.AuditPhone.Name) })
	h, err := e.NewShaper(ctx, &Shape{Mask: masks}, "", []arrow.Field{column.AuditPhone})
	if s.leavesOut(column.AuditPhone.Name) {
		return func(string) string { return "" }, err
	}
	return func(phone string) string { return string(h.edit(0, []byte(phone))) }, err
}

// Apply takes all input columns, and returns the output. The result is valid until the next call.
func (h *Shaper) Apply(in []arrow.Array) []arrow.Array { return h.Edit(column.Select(in, h.From)) }

// Edit is [Shaper.Apply] for a caller that has read only the columns in From. It overwrites the slice.
func (h *Shaper) Edit(columns []arrow.Array) []arrow.Array {
	for i, values := range columns {
		if h.edits[i] == nil {
			continue
		}
		format := cell.Format(values)
		for row := range values.Len() {
			h.texts[i].Append(h.edit(i, format(h.a[:0], row)), values.IsNull(row))
		}
		columns[i] = h.texts[i].Take()
	}
	return columns
}

// edit may overwrite value.
func (h *Shaper) edit(position int, value []byte) []byte {
	h.a = value
	for _, edit := range h.edits[position] {
		h.a, h.b = edit(h.b[:0], h.a), h.a
	}
	return h.a
}
