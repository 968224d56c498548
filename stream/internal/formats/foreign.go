package formats

import (
	"bytes"
	"strings"

	"github.com/gabriel-vasile/mimetype"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/hadoop"
)

const (
	oleMagic = "\xd0\xcf\x11\xe0"
	orcMagic = "ORC"
)

// checkNotForeign names a file that sluice cannot read for what it is, whatever its extension says.
func checkNotForeign(p Part, start []byte, in Input) error {
	if hadoop.StartsWithBlock(start) { // its sizes could spell another format's mark
		return checkCodecIsNamed(namedPacking(p.Name, in))
	}
	const askForTable = "ask its sender for the list as .xlsx or CSV"
	isBinary := bytes.IndexByte(start, 0) >= 0 // a header may start with the letters of a picture's mark
	hasHeader := in.Columns == nil             // otherwise the first cell may be markup
	switch kind := mimetype.Detect(start); {
	case bytes.HasPrefix(start, []byte(oleMagic)):
		return fault.Code("save_as_xlsx", "format", "xls").Refusef("it is an old .xls workbook, or one with a password: save it as .xlsx without one, or as CSV")
	case bytes.HasPrefix(start, []byte(orcMagic)) && (isBinary || endsAsORC(p)):
		return fault.Code("unsupported_format", "format", "ORC").Refusef("it is ORC, which sluice does not read: have Hive write it as Parquet, with INSERT OVERWRITE DIRECTORY '/lists/out' STORED AS PARQUET SELECT * FROM the_table")
	case hasHeader && kind.Is("text/html"):
		return fault.Code("save_as_xlsx", "format", "HTML").Refusef("it is a web page (HTML), which some systems export as .xls: open it in Excel, and save it as .xlsx or CSV")
	case hasHeader && kind.Is("text/xml"):
		return fault.Code("save_as_xlsx", "format", "XML").Refusef("it is XML, which some systems export as .xls: open it in Excel, and save it as .xlsx or CSV")
	case kind.Is("application/pdf") && start[0] == '%': // the library also finds the mark inside a cell
		return fault.Code("not_a_table", "format", "PDF").Refusef("it is a PDF document, not a table: %s", askForTable)
	case isBinary && strings.HasPrefix(kind.String(), "image/"):
		return fault.Code("not_a_table", "format", kind.Extension()).Refusef("it is a picture (%s), not a table: %s", kind.Extension(), askForTable)
	case kind.Is("application/vnd.oasis.opendocument.spreadsheet"):
		return fault.Code("save_as_xlsx", "format", "ods").Refusef("it is an OpenDocument spreadsheet: save it as .xlsx or CSV")
	case kind.Is("application/x-rar-compressed"), kind.Is("application/x-7z-compressed"), kind.Is("application/x-xz"), kind.Is("application/x-tar"):
		return fault.Code("unpack_first").Refusef("it is a %s archive, which sluice does not open: unpack it first", kind.Extension())
	}
	return nil
}

// checkCodecIsNamed refuses Hadoop's blocks under a name that does not say which codec is in them, such as standard input.
func checkCodecIsNamed(packing string) error {
	if packing != snapped && packing != lz4ed {
		return fault.Code("unknown_compression").Refusef("it looks like text that Hadoop has compressed: give it the extension .snappy or .lz4, or name the codec as in --format csv.snappy")
	}
	return nil
}

// endsAsORC looks for the mark that comes before ORC's last byte.
func endsAsORC(p Part) bool {
	end := make([]byte, len(orcMagic))
	_, _ = p.ReadAt(end, p.Size()-int64(len(end))-1)
	return string(end) == orcMagic
}
