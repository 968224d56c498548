package xlsx

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// XML cannot hold control characters, so Excel writes them as _x000D_. In text that looks like that, it escapes the underscore.
var (
	escaped     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`) })
	needsEscape = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`_x[0-9A-Fa-f]{4}|[\x00-\x08\x0b\x0c\x0e-\x1f\x{fdd0}\x{fffe}\x{ffff}]`)
	})
)

func unescape(text []byte) []byte {
	if !bytes.Contains(text, []byte("_x")) {
		return text
	}
	return escaped().ReplaceAllFunc(text, func(code []byte) []byte {
		r, _ := strconv.ParseUint(string(code[2:6]), 16, 16)
		return []byte(string(rune(r)))
	})
}

// excelize drops control characters, and escapes our escapes a second time. So it gets them with
// this noncharacter in place of each underscore, and an [escapingZip] puts the underscores back.
const standIn = '\ufdd0'

func escape(text string) string {
	if !strings.Contains(text, "_x") && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r >= standIn }) {
		return text
	}
	return needsEscape().ReplaceAllStringFunc(text, func(found string) string {
		r, size := utf8.DecodeRuneInString(found)
		return fmt.Sprintf("%cx%04X%c%s", standIn, r, standIn, found[size:])
	})
}

type escapingZip struct{ *zip.Writer }

func newEscapingZip(out io.Writer) excelize.ZipWriter { return escapingZip{zip.NewWriter(out)} }

// Create returns a writer that needs no Close, as it holds back only an incomplete character.
func (z escapingZip) Create(name string) (io.Writer, error) {
	part, err := z.Writer.Create(name)
	return transform.NewWriter(part, runes.Map(func(r rune) rune {
		if r == standIn {
			return '_'
		}
		return r
	})), err
}
