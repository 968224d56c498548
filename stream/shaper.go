package stream

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/input"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/table"
)

// A shaper applies a [Shape] to the runs of one table. It is not for concurrent use.
type shaper struct {
	fields []arrow.Field // that come out
	from   []int         // for each of them, its position among those that go in
	edits  [][]textEdit
	// version changes with the codes and the key.
	version string

	texts []table.TextBuilder
	a, b  []byte
}

// A textEdit appends what becomes of a value that is not null.
type textEdit func(out, value []byte) []byte

// newShaper takes a nil shape for none. A nested column has a nil type, and can only be left out.
func (s Settings) newShaper(ctx context.Context, shape *Shape, in []arrow.Field) (*shaper, error) {
	shape = cmp.Or(shape, &Shape{})
	header := column.Names(in)
	var missing error
	find := func(setting, name string) int {
		found, err := column.Find(header, []column.Wanted{column.Named(name, name, setting)}...)
		missing = cmp.Or(missing, err)
		if err != nil {
			return 0
		}
		return found[0]
	}
	out, edits, version := slices.Clone(in), make([][]textEdit, len(in)), sha256.New()
	for _, name := range slices.Sorted(maps.Keys(shape.Decode)) {
		texts, err := s.loadCodes(ctx, shape.Decode[name])
		if err != nil {
			return nil, err
		}
		at := find("decode", name)
		edits[at] = append(edits[at], decoding(texts))
		_ = json.NewEncoder(version).Encode(texts) // it has only text
	}
	for _, name := range slices.Sorted(maps.Keys(shape.Mask)) {
		at, m := find("mask", name), shape.Mask[name]
		if !m.Hash {
			edits[at] = append(edits[at], m.stars)
		} else if edits[at] = append(edits[at], hashing(s.HashKey)); len(s.HashKey) < minHashKey {
			return nil, fault.Usagef("a hash needs a secret key of %d characters or more: set SLUICE_HASH_KEY, or hash_key in the configuration", minHashKey)
		} else {
			version.Write(hashing(s.HashKey)(nil, []byte("version")))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(shape.Rename)) {
		out[find("rename", name)].Name = shape.Rename[name]
	}
	h := &shaper{version: fmt.Sprintf("%.6x", version.Sum(nil))}
	h.from = column.All(len(in))
	if len(shape.Select) > 0 {
		h.from = nil
	}
	for _, name := range shape.Select {
		h.from = append(h.from, find("select", name))
	}
	for _, name := range shape.Drop {
		dropped := find("drop", name)
		h.from = slices.DeleteFunc(h.from, func(at int) bool { return at == dropped })
	}
	if missing != nil {
		return nil, missing
	}
	return h, h.take(out, edits, shape)
}

// take keeps the fields and the edits of the columns that come out.
func (h *shaper) take(all []arrow.Field, edits [][]textEdit, shape *Shape) error {
	for _, at := range h.from {
		field := all[at]
		if edits[at] != nil && field.Type != nil {
			field.Type = arrow.BinaryTypes.String
		}
		if len(shape.Rename)+len(shape.Select) > 0 && slices.ContainsFunc(h.fields, func(other arrow.Field) bool { return other.Name == field.Name }) {
			return fault.Usagef("two columns would be named %q: mend select or rename", field.Name)
		}
		h.fields, h.edits = append(h.fields, field), append(h.edits, edits[at])
	}
	h.texts = make([]table.TextBuilder, len(h.fields))
	if len(h.fields) == 0 {
		return fault.Usagef("no column is left: mend select or drop")
	}
	return nil
}

// loadCodes returns the texts by their codes' keys.
func (s Settings) loadCodes(ctx context.Context, codes Codes) (map[string]string, error) {
	texts := map[string]string{}
	add := func(code []byte, text string) error {
		key := string(cell.Key(nil, code))
		if other, twice := texts[key]; twice && other != text {
			return fault.Usagef("the code %q has two texts, %q and %q: keep one", redact.Excerpt(string(code)), redact.Shorten(other), redact.Shorten(text))
		}
		texts[key] = text
		return nil
	}
	for _, code := range slices.Sorted(maps.Keys(codes.Texts)) {
		if err := add([]byte(code), codes.Texts[code]); err != nil {
			return nil, err
		}
	}
	if codes.File == "" {
		return texts, nil
	}
	f, err := input.OpenAsParquet(ctx, Arrival{Name: codes.File}, FileOptions{Sender: input.ForFile(s.Files, codes.File), Limits: s.Limits}, "")
	if err != nil {
		return nil, input.BlameConfig(ctx, "the codes", codes.File, err)
	}
	defer f.Close() //nolint:errcheck // one that is being written has another version next time
	if len(f.Columns) < 2 || f.Rows == 0 {
		return nil, fault.Usagef("the codes in %s need a header, and under it each code and its text", codes.File)
	}
	err = f.Scan(ctx, []int{0, 1}, func(columns []arrow.Array) (err error) {
		code, text := cell.Format(columns[0]), cell.Format(columns[1])
		for row := 0; row < columns[0].Len() && err == nil; row++ {
			err = add(code(nil, row), string(text(nil, row)))
		}
		return err
	})
	return texts, input.BlameConfig(ctx, "the codes", codes.File, err)
}

// decoding leaves a code that has no text as it is.
func decoding(texts map[string]string) textEdit {
	return func(out, value []byte) []byte {
		if text, known := texts[string(cell.Key(out, value))]; known {
			return append(out, text...)
		}
		return append(out, value...)
	}
}

// stars shows less of a short value, so that at least a third is hidden.
func (m Mask) stars(out, value []byte) []byte {
	size := utf8.RuneCount(value)
	first := min(m.First, size*2/3)
	last, at := min(m.Last, size*2/3-first), 0
	for _, r := range string(value) {
		at++
		if at > first && at <= size-last {
			r = '*'
		}
		out = utf8.AppendRune(out, r)
	}
	return out
}

// hashing leaves empty text empty, or all blank rows would seem to be one person.
func hashing(key string) textEdit {
	mac, sum := hmac.New(sha256.New, []byte(key)), make([]byte, 0, sha256.Size)
	return func(out, value []byte) []byte {
		if len(value) == 0 {
			return out
		}
		mac.Reset()
		mac.Write(value)
		return hex.AppendEncode(out, mac.Sum(sum))
	}
}

// apply takes all columns that go in. Its result is valid until the next call.
func (h *shaper) apply(in []arrow.Array) []arrow.Array {
	chosen := make([]arrow.Array, len(h.from))
	for i, at := range h.from {
		chosen[i] = in[at]
	}
	return h.change(chosen)
}

// change is apply for the columns that come out, which it overwrites.
func (h *shaper) change(columns []arrow.Array) []arrow.Array {
	for i, col := range columns {
		if h.edits[i] == nil {
			continue
		}
		format := cell.Format(col)
		for row := range col.Len() {
			h.texts[i].Append(h.edit(i, format(h.a[:0], row)), col.IsNull(row))
		}
		columns[i] = h.texts[i].Take()
	}
	return columns
}

// edit may overwrite value.
func (h *shaper) edit(col int, value []byte) []byte {
	h.a = value
	for _, edit := range h.edits[col] {
		h.a, h.b = edit(h.b[:0], h.a), h.a
	}
	return h.a
}
