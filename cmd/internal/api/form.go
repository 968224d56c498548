package api

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"path"
	"strings"

	"sluice/stream"
)

// The part files of a folder travel as the files of a multipart form. A file's name may start with partitions, as in dt=20260630/part-0.csv.

// receiveForm spools the files of a form. If the body is no form, it reads nothing, and parts is nil.
func (c call) receiveForm() (parts []stream.Part, discard func(), _ error) {
	form, err := c.MultipartReader()
	if errors.Is(err, http.ErrNotMultipart) {
		return nil, func() {}, nil
	}
	unreadable := func(err error) error { return badRequest("the form cannot be read (%v): send at least one file", err) }
	if err != nil {
		return nil, nil, unreadable(err)
	}
	files := 0
	return c.engine.ReceiveParts(func() (string, io.Reader, error) {
		file, err := form.NextPart()
		switch {
		case err == io.EOF && files > 0: // a wrapped EOF is a form that was cut short
			return "", nil, io.EOF
		case err != nil:
			return "", nil, unreadable(err)
		case file.FileName() == "" || files == stream.MaxParts:
			return "", nil, badRequest("a form may hold only files, up to %d: give all else in the query", stream.MaxParts)
		}
		files++
		_, disposition, _ := mime.ParseMediaType(file.Header.Get("Content-Disposition")) // FileName has left out the folders
		return strings.ReplaceAll(disposition["filename"], `\`, "/"), file, nil
	})
}

// setForm makes the parts a request's body. The form's headers and boundaries are put between their readers, so no file is copied.
func (r *request) setForm(parts []stream.Part, progress func(bytes int)) {
	var between bytes.Buffer
	var body []io.Reader
	form := multipart.NewWriter(&between)
	take := func() {
		body, r.uploadSize = append(body, strings.NewReader(between.String())), r.uploadSize+int64(between.Len())
		between.Reset()
	}
	for _, p := range parts {
		_, _ = form.CreateFormFile("file", path.Join(p.Folder, p.Name)) // a buffer never fails
		take()
		body, r.uploadSize = append(body, io.TeeReader(io.NewSectionReader(p, 0, p.Size()), progressWriter(progress))), r.uploadSize+p.Size()
	}
	_ = form.Close()
	take()
	r.body, r.contentType = io.MultiReader(body...), form.FormDataContentType()
}

// A progressWriter reports the size of each write.
type progressWriter func(bytes int)

func (report progressWriter) Write(p []byte) (int, error) {
	report(len(p))
	return len(p), nil
}
