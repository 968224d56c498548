package xlsx

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

// maxSmallPart bounds the parts that are decoded whole.
const maxSmallPart = 32 << 20

type workbook struct {
	parts    map[string]*zip.File // by their names in lower case
	limits   table.Limits
	sheets   []sheetEntry
	from1904 bool
	isDate   []bool // by style
	shared   sharedStrings
}

type sheetEntry struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	ID    string `xml:"id,attr"`
	part  string
}

func (e sheetEntry) isVisible() bool { return e.State == "" || e.State == "visible" }

func damaged(cause error) error {
	if cause == nil || fault.IsRefusal(cause) {
		return cause
	}
	return fault.Code("damaged_file").Refusef("it is damaged, or is not an xlsx workbook (%v): have it saved or sent again", cause)
}

func openWorkbook(file *io.SectionReader, limits table.Limits) (*workbook, error) {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return nil, damaged(err)
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	w := &workbook{parts: map[string]*zip.File{}, limits: limits}
	var unpacked int64 // archive/zip holds each part to its stated size
	for _, part := range archive.File {
		w.parts[strings.ToLower(strings.ReplaceAll(part.Name, `\`, "/"))], unpacked = part, unpacked+int64(min(part.UncompressedSize64, 1<<51))
		if err := limits.CheckUnpacked(file.Size(), unpacked); err != nil {
			return nil, err
		}
	}
	var book struct {
		Properties struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []sheetEntry `xml:"sheets>sheet"`
	}
	var links struct {
		All []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:",attr"`
			Target string `xml:",attr"`
		} `xml:"Relationship"`
	}
	if err := errors.Join(w.decode("xl/workbook.xml", &book), w.decode("xl/_rels/workbook.xml.rels", &links)); err != nil {
		return nil, damaged(errors.New(strings.Split(err.Error(), "\n")[0]))
	}
	w.sheets, w.from1904 = book.Sheets, book.Properties.From1904
	for _, link := range links.All {
		part, absolute := strings.CutPrefix(link.Target, "/")
		if !absolute {
			part = path.Join("xl", part)
		}
		switch at := slices.IndexFunc(w.sheets, func(s sheetEntry) bool { return s.ID == link.ID }); {
		case path.Base(link.Type) == "styles":
			err = w.readStyles(part)
		case path.Base(link.Type) == "sharedStrings":
			err = w.readSharedStrings(part)
		case path.Base(link.Type) == "worksheet" && at >= 0:
			w.sheets[at].part = part
		}
		if err != nil {
			return nil, damaged(err)
		}
	}
	w.sheets = slices.DeleteFunc(w.sheets, func(s sheetEntry) bool { return s.part == "" }) // charts
	return w, nil
}

func (w *workbook) open(name string) (io.ReadCloser, error) {
	part := w.parts[strings.ToLower(name)]
	if part == nil {
		return nil, fmt.Errorf("it lacks %.80s", name)
	}
	return part.Open()
}

func (w *workbook) decode(name string, into any) error {
	part, err := w.open(name)
	if err != nil {
		return err
	}
	defer part.Close()
	return xml.NewDecoder(io.LimitReader(part, maxSmallPart)).Decode(into)
}

func (w *workbook) readStyles(part string) error {
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Own   []format `xml:"numFmts>numFmt"`
		Cells []format `xml:"cellXfs>xf"`
	}
	err := w.decode(part, &styles)
	// Quoted text and colours in a format do not make it a date, and [h] is a duration.
	literal, duration := regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]`), regexp.MustCompile(`\[(h+|m+|s+)\]`)
	own := map[int]bool{}
	for _, f := range styles.Own {
		code := strings.ToLower(f.Code)
		own[f.ID] = strings.ContainsAny(literal.ReplaceAllString(code, ""), "ymdhs") && !duration.MatchString(code)
	}
	for _, f := range styles.Cells {
		isDate, defined := own[f.ID]
		w.isDate = append(w.isDate, isDate || !defined && (f.ID >= 14 && f.ID <= 22 || f.ID >= 27 && f.ID <= 36 || f.ID == 45 || f.ID == 47 || f.ID >= 50 && f.ID <= 58))
	}
	return err
}

// sharedStrings are the strings that cells refer to by position.
type sharedStrings struct {
	text []byte
	ends []int32
}

const maxSharedBytes = 1 << 30

func (w *workbook) readSharedStrings(part string) error {
	t, err := w.tokens(part)
	if err != nil {
		return err
	}
	defer t.Close()
	for s := &w.shared; ; {
		found, err := t.nextStart("sst")
		if !found {
			return errors.Join(err, t.drain())
		} else if string(t.name) != "si" {
			continue
		}
		if s.text, _, err = t.appendText(s.text, "si"); err != nil {
			return err
		}
		s.ends = append(s.ends, int32(len(s.text)))
		if len(s.text)+4*len(s.ends) > maxSharedBytes {
			return fault.Code("too_many_bytes", "limit", maxSharedBytes).Refusef("its text has more than %d bytes: split it, or save it as CSV", maxSharedBytes)
		}
	}
}

func (s *sharedStrings) at(position int) (_ []byte, ok bool) {
	switch {
	case position < 0 || position >= len(s.ends):
		return nil, false
	case position == 0:
		return s.text[:s.ends[0]], true
	}
	return s.text[s.ends[position-1]:s.ends[position]], true
}
