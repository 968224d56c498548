package shape

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"unicode/utf8"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/input"
	"sluice/stream/internal/redact"
)

// loadCodes returns the texts by the [cell.Key] of their codes.
func (e Env) loadCodes(ctx context.Context, codes Codes) (map[string]string, error) {
	texts := map[string]string{}
	add := func(code []byte, text string) error {
		key := string(cell.Key(nil, code))
		if other, twice := texts[key]; twice && other != text {
			return fault.Usagef("the code %q has two texts, %q and %q: keep one", redact.Excerpt(string(code)), redact.Shorten(other), redact.Shorten(text))
		}
		texts[key] = text
		return nil
	}
	for _, code := range sortedKeys(codes.Texts) {
		if err := add([]byte(code), codes.Texts[code]); err != nil {
			return nil, err
		}
	}
	if codes.File == "" {
		return texts, nil
	}
	f, err := input.OpenAsParquet(ctx, input.Arrival{Name: codes.File}, input.FileOptions{Sender: input.ForFile(e.Files, codes.File), Limits: e.Limits}, "")
	if err != nil {
		return nil, input.BlameConfig(ctx, "the codes", codes.File, err)
	}
	defer f.Close() //nolint:errcheck // if the file is changing, the next load sees another version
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
		if at >= first && at < size-last {
			r = '*'
		}
		out = utf8.AppendRune(out, r)
		at++
	}
	return out
}

// hashing leaves empty text empty. Otherwise all blank rows would look like one person.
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
