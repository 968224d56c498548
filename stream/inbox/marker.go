package inbox

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"sluice/stream"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/input"
	"sluice/stream/internal/table"
)

var errMarker = fault.Code("bad_marker").Refusef("its marker cannot be read: leave it empty, or write rows=N and sha256=HEX in it, and send both again")

// readMarker accepts an empty file, a number, the output of sha256sum, or the keys rows and sha256, in JSON or not.
// It refuses anything else, because that may be a check that the sender relies on.
func readMarker(ctx context.Context, marker stream.Arrival) (rows *int, sha256 string, _ error) {
	file, err := input.Open(ctx, marker, table.Limits{Bytes: 4096})
	if fault.IsSenders(err) {
		return nil, "", errMarker
	} else if err != nil {
		return nil, "", err
	}
	defer file.Close() //nolint:errcheck // the file is checked against what has been read
	content, err := input.MarkerText(file.Parts[0])
	if err != nil {
		return nil, "", err
	}
	text := regexp.MustCompile(`(?m)^([0-9a-f]{64}) [ *].*$`).ReplaceAllString(strings.ToLower(content), "$1")
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("{}\"',;:= \t\r\n", r) }) {
		switch count, err := strconv.Atoi(word); {
		case word == "rows", word == "sha256", word == "checksum":
		case len(word) == 64 && strings.Trim(word, "0123456789abcdef") == "" && sha256 == "":
			sha256 = word
		case err == nil && rows == nil:
			rows = &count
		default:
			return nil, "", errMarker
		}
	}
	return rows, sha256, nil
}
