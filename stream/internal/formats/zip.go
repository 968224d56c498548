package formats

import (
	"archive/zip"
	"bytes"
	"io"
	"path"
	"slices"
	"strings"

	"sluice/stream/internal/fault"
)

// maxZippedBytes bounds a file of a binary format in a zip. Its reader seeks, so it is unpacked into memory.
const maxZippedBytes = 256 << 20

// A member is the table in a zip. Text is read from file as it is unpacked, and any other format from content.
type member struct {
	file    *zip.File
	content Part // of text, only the start
}

// openZip finds the format of the table in a zip. It leaves s.member nil for any other file, such as a workbook.
func (s *Source) openZip() error {
	file, err := findTable(s.Parts[0])
	if file == nil {
		return err
	}
	size := int64(min(file.UncompressedSize64, 1<<62)) // archive/zip holds a file to its stated size
	if err := s.Limits.CheckUnpacked(s.Parts[0].Size(), size); err != nil {
		return err
	}
	m := &member{file: file}
	if err := m.load(min(size, bufferSize)); err != nil {
		return err
	}
	if s.Found.Format, err = formatOf(m.content, s.Input, s.Limits); err != nil {
		return err
	}
	s.member, s.Found.Packing = m, zipped
	switch {
	case s.Found.Format.IsText():
		return nil
	case size > maxZippedBytes:
		return fault.Code("unpack_first").Refusef("the %s file in it has more than %d bytes: unpack it first", s.Found.Format, maxZippedBytes)
	}
	if err := m.load(size); err != nil {
		return err
	}
	if s.Found.Format == Parquet { // its pages are stored as they are, so it stands for the zip from here on
		m.content.Folder = s.Parts[0].Folder
		s.Parts = []Part{m.content}
	}
	return nil
}

// load unpacks the first size bytes.
func (m *member) load(size int64) error {
	unpacked, err := m.file.Open()
	if err != nil {
		return cannotUnpack(err)
	}
	defer unpacked.Close()
	var content bytes.Buffer
	if _, err := content.ReadFrom(io.LimitReader(unpacked, size+1)); err != nil { // at the end, it checks the sum
		return cannotUnpack(err)
	}
	m.content = Part{Name: path.Base(m.file.Name), SectionReader: io.NewSectionReader(bytes.NewReader(content.Bytes()), 0, size)}
	return nil
}

// text returns all of the member's bytes.
func (m *member) text(s *Source) io.Reader {
	u := &unpacker{raw: &errorRecorder{}, size: s.Parts[0].Size(), limits: s.Limits}
	u.text, u.err = m.file.Open()
	return u
}

// findTable returns nil for a file that is not a plain zip. It never chooses among several, which would lose the others' rows.
func findTable(p Part) (*zip.File, error) {
	start := make([]byte, len(zipMagic))
	_, _ = p.ReadAt(start, 0)
	_, _, packing := SplitName(p.Name)
	if string(start) != zipMagic && (packing != zipped || !bytes.HasPrefix(start, []byte("PK"))) {
		return nil, nil
	}
	archive, err := zip.NewReader(p, p.Size())
	if err != nil && packing == zipped {
		return nil, cannotUnpack(err)
	} else if err != nil || slices.ContainsFunc(archive.File, marksDocument) {
		return nil, nil
	}
	tables := slices.DeleteFunc(archive.File, isAside)
	switch {
	case len(tables) == 0:
		return nil, fault.Code("empty_file").Refusef("it is a zip without a table in it: have it sent again, with the list as .xlsx or CSV")
	case len(tables) > 1:
		return nil, fault.Code("zip_of_several", "files", len(tables)).Refusef("it is a zip of %d files that may be tables: unpack it, and send each by itself", len(tables))
	case tables[0].Flags&1 != 0:
		return nil, fault.Code("encrypted_file").Refusef("it is a zip with a password: unpack it first, or have it sent without one")
	}
	return tables[0], nil
}

// marksDocument reports whether a zip with this file is a workbook or another office document.
func marksDocument(file *zip.File) bool {
	name := strings.ToLower(strings.ReplaceAll(file.Name, `\`, "/"))
	return name == "[content_types].xml" || name == "xl/workbook.xml" || name == "mimetype"
}

// isAside reports whether a file is a folder, one that a system has added, or a note that comes with the table.
func isAside(file *zip.File) bool {
	name := strings.ToLower(path.Base(file.Name))
	return file.FileInfo().IsDir() || name[0] == '.' || name == strings.ToLower(SuccessMarker) ||
		slices.Contains([]string{"thumbs.db", "desktop.ini", "readme", "readme.txt"}, name) ||
		slices.Contains([]string{".md", ".pdf", ".doc", ".docx", ".png", ".jpg"}, path.Ext(name))
}
