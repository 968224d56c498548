package cli

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/rivo/uniseg"
)

const momentLayout = time.DateTime + " Z07:00"

// a.out keeps the first write error, and Main reports it.

// print writes result as a line of JSON if --json is set. Otherwise it calls asText.
func (a *app) print(result any, asText func()) {
	if !a.json {
		asText()
		return
	}
	encoder := json.NewEncoder(a.out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(result)
}

func (a *app) printf(format string, args ...any) { _, _ = fmt.Fprintf(a.out, format, args...) }

// flush shows what has been printed, before a wait or a line on standard error.
func (a *app) flush() { _ = a.out.Flush() }

func (a *app) printWritten(rows int, path string) {
	a.printf("wrote %s rows to %s\n", count(rows), printable(path))
}

func (a *app) printWarnings(warnings []string) {
	for _, warning := range warnings {
		a.printf("\nwarning: %s\n", warning)
	}
}

// printTable aligns each column as its character in align says: < or >. Rows may be short.
func (a *app) printTable(align string, rows [][]string) {
	widths := make([]int, len(align))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], uniseg.StringWidth(cell))
		}
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if padding := strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell)); align[i] == '>' {
				cells[i] = padding + cell
			} else {
				cells[i] = cell + padding
			}
		}
		a.printf("%s\n", strings.TrimRight(strings.Join(cells, "  "), " "))
	}
}

// printable quotes text that is empty or has characters that a terminal would interpret or hide.
func printable(text string) string {
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) || r == unicode.ReplacementChar }) {
		return strconv.Quote(text)
	}
	return text
}

func count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}
