package formats

import (
	"bytes"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"sluice/stream/internal/arrowipc"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

// A Format is a name that a user can give.
type Format string

// The formats. One reader handles CSV and TSV, one JSON and JSONL, and one both Arrow formats.
const (
	Parquet     Format = "parquet"
	CSV         Format = "csv"
	TSV         Format = "tsv"
	Hive        Format = "hive"
	XLSX        Format = "xlsx"
	JSON        Format = "json"
	JSONL       Format = "jsonl"
	Arrow       Format = "arrow"
	ArrowStream Format = "arrows"
)

const formatNames = "parquet, csv, tsv, hive, xlsx, json, jsonl, arrow or arrows"

var extensions = map[string]Format{
	"parquet": Parquet, "pq": Parquet, "parq": Parquet, "csv": CSV, "txt": CSV, "dat": CSV, "psv": CSV, "tsv": TSV, "tab": TSV, "hive": Hive,
	"xlsx": XLSX, "xlsm": XLSX, "json": JSON, "jsonl": JSONL, "ndjson": JSONL, "arrow": Arrow, "feather": Arrow, "ipc": Arrow, "arrows": ArrowStream,
}

// IsText reports whether the format has an encoding, and can be compressed.
func (f Format) IsText() bool { return slices.Contains([]Format{CSV, TSV, Hive, JSON, JSONL}, f) }

// HasNumbers reports whether the format's text columns may come from numbers, which always have a decimal point.
func (f Format) HasNumbers() bool { return f == XLSX || f.family() == JSON }

// family is the same for formats that one reader reads.
func (f Format) family() Format {
	switch f {
	case TSV, Hive:
		return CSV
	case JSONL:
		return JSON
	case ArrowStream:
		return Arrow
	default:
		return f
	}
}

// SplitName splits a file name into its stem, its format and its compression. An unknown format or compression is empty.
func SplitName(name string) (stem string, format Format, packing string) {
	cut := func() string { return strings.ToLower(strings.TrimPrefix(filepath.Ext(name), ".")) }
	packing = packings[cut()]
	if packing != "" {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	format = extensions[cut()]
	if format != "" {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	return name, format, packing
}

func namedFormat(setting string) (Format, string, error) {
	if _, format, packing := SplitName("." + setting); format != "" || setting == "" {
		return format, packing, nil
	}
	return "", "", fault.Usagef("the format %q is not known: choose %s", setting, formatNames)
}

const zipMagic = "PK\x03\x04"

// startSize is enough of a file to tell its kind.
const startSize = 3072

func readStart(p Part) []byte {
	start := make([]byte, startSize)
	n, _ := p.ReadAt(start, 0) // the reader will meet any error again
	return start[:n]
}

// binaryFormat recognises a binary format by its first bytes, or returns "".
func binaryFormat(start []byte) Format {
	switch text := string(start); {
	case strings.HasPrefix(text, "PAR1"):
		return Parquet
	case strings.HasPrefix(text, zipMagic):
		return XLSX
	case strings.HasPrefix(text, arrowipc.FileMagic), strings.HasPrefix(text, "\xff\xff\xff\xff"):
		return Arrow
	}
	return ""
}

// formatOf uses the setting, or else the extension. For a name without an extension, as Hive writes, it looks at the content.
func formatOf(p Part, in Input, limits table.Limits) (Format, error) {
	start := readStart(p)
	set, _, err := namedFormat(in.Format)
	stem, format, _ := SplitName(p.Name)
	shown := binaryFormat(start)
	if err == nil && shown != Parquet {
		err = checkNotForeign(p, start, in)
	}
	switch {
	case err != nil:
		return "", err
	case set != "":
		format = set
	case format != "":
	case filepath.Ext(stem) != "" && in.Delimiter == "" && in.Columns == nil:
		return "", fault.BlameSender(fault.Code("unknown_extension", "file", p.Name).Usagef("the extension of %s names no format that sluice reads: rename it, or pass --format with %s", p.Name, formatNames))
	case shown != "":
		return shown, nil
	default:
		return sniffText(p, in, limits), nil
	}
	if shown != "" && shown != format.family() && start[0] != 0xff {
		return "", fault.Code("wrong_extension", "format", string(shown)).Refusef("it is not a %s file, and looks like %s: give it that extension, or pass --format %[2]s", format, shown)
	}
	return format, nil
}

func sniffText(p Part, in Input, limits table.Limits) Format {
	text, _, done := unpack(io.NewSectionReader(p, 0, p.Size()), p.Size(), namedPacking(p.Name, in), limits)
	defer done()
	start, _ := io.ReadAll(io.LimitReader(text, 64)) // the reader will meet any error again
	start = bytes.TrimLeft(start, "\ufeff \t\r\n[")
	if bytes.HasPrefix(start, []byte("{")) && bytes.HasPrefix(bytes.TrimSpace(start[1:]), []byte(`"`)) {
		return JSON
	}
	return CSV
}
