package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"

	"sluice/stream"
)

// receiptHeader carries the percent-encoded receipt when the body holds a dry run's rows.
const receiptHeader = "Sluice-Receipt"

const submitParameters = "name profile sender batch date replace contacts dry_run sink table rows out expect_rows sha256 " + readingParameters + " " + writingParameters

// submit answers once the batch is recorded. Its deliveries continue in the background.
func submit(c call) (any, error) {
	q := c.query
	options := stream.RunOptions{BatchOptions: c.batchOptions(), Sink: q.Get("sink"), Table: q.Get("table"), Rows: q.Get("rows"), Writing: c.writing()}
	arrival := stream.Arrival{Name: baseName(q.Get("name")), SHA256: q.Get("sha256")}
	if err := cmp.Or(c.checkSink(options.Sink), c.service.Admit()); err != nil {
		return nil, err
	}
	if rows, err := strconv.Atoi(q.Get("expect_rows")); err == nil {
		arrival.Rows = &rows
	} else if q.Has("expect_rows") {
		return nil, badRequest("expect_rows must be a whole number")
	}
	options.Out = baseName(q.Get("out"))
	if options.Out != "" {
		options.Preview = func(r stream.Receipt) io.Writer {
			if c.remote && r.Report != nil { // browsers and proxies refuse long headers
				r.Report.Groups = []stream.Group{}
			}
			encoded, _ := json.Marshal(r) // it has only plain values
			c.download.response.Header().Set(receiptHeader, url.QueryEscape(string(encoded)))
			return c.download
		}
	}
	limits := c.engine.Settings().Limits
	if err := cmp.Or(options.Validate(nil, c.engine.Settings()), limits.CheckSize(0, c.ContentLength)); err != nil {
		return nil, err
	}
	room := limits.Bytes
	discards := []func(){}
	defer func() {
		for _, discard := range discards {
			discard()
		}
	}()
	err := c.eachFile(arrival.Name, func(name string, content io.Reader) error {
		part, discard, err := c.engine.Receive(name, content, room)
		if err == nil {
			arrival.Parts, discards, room = append(arrival.Parts, part), append(discards, discard), room-part.Size()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	arrival.Name = cmp.Or(arrival.Name, arrival.Parts[0].Name)
	return c.engine.Submit(c.Context(), arrival, options, nil).Wait()
}

// baseName strips a name's folders. The name only gives the format, and is never opened.
func baseName(name string) string {
	if name == "" {
		return ""
	}
	return path.Base(strings.ReplaceAll(name, `\`, "/"))
}

// eachFile visits the body. If the body is a form, it visits each file, and those are the parts of one batch.
func (c call) eachFile(name string, visit func(name string, content io.Reader) error) error {
	form, err := c.MultipartReader()
	if errors.Is(err, http.ErrNotMultipart) {
		if name == "" {
			return badRequest("name is missing: give the file's name, whose extension sets the format, as in ?name=june.csv")
		}
		return visit(name, c.Body)
	}
	for files := 0; err == nil; files++ {
		var file *multipart.Part
		file, err = form.NextPart()
		switch {
		case errors.Is(err, io.EOF) && files > 0:
			return nil
		case err != nil:
		case file.FileName() == "" || files == stream.MaxParts:
			return badRequest("a form may hold only files, up to %d: give all else in the query", stream.MaxParts)
		default:
			if err := visit(baseName(file.FileName()), file); err != nil {
				return err
			}
		}
	}
	return badRequest("the form cannot be read (%v): send at least one file", err)
}

// Submit streams a batch to the service. In a dry run, preview may be set, and gets the rows that
// o.Out would get. For a refused batch, Submit returns both a receipt and an error.
func (c *Client) Submit(ctx context.Context, name string, parts []stream.Part, o stream.RunOptions, preview io.Writer) (receipt stream.Receipt, err error) {
	query := batchQuery(o.BatchOptions)
	for key, value := range map[string]string{"name": name, "sink": o.Sink, "table": o.Table} {
		query.Set(key, value)
	}
	if preview != nil {
		withWriting(query, o.Writing).Set("out", o.Out)
	}
	if preview != nil || cmp.Or(o.Sink, o.Table) != "" {
		query.Set("rows", o.Rows)
	}
	// The form's headers and boundaries are put between the files' readers, so no file is copied.
	var between bytes.Buffer
	var body []io.Reader
	r, form := c.withReading(request{method: http.MethodPost, path: "/v1/batches", query: query}), multipart.NewWriter(&between)
	take := func() {
		body, r.uploadSize = append(body, strings.NewReader(between.String())), r.uploadSize+int64(between.Len())
		between.Reset()
	}
	for _, p := range parts {
		_, _ = form.CreateFormFile("file", p.Name) // a buffer never fails
		take()
		body, r.uploadSize = append(body, io.TeeReader(p, progressWriter(o.Progress))), r.uploadSize+p.Size()
	}
	_ = form.Close()
	take()
	r.body, r.contentType, r.answer = io.MultiReader(body...), form.FormDataContentType(), &receipt
	if preview == nil {
		err = c.decode(ctx, r, &receipt)
	} else {
		err = c.send(ctx, r, preview)
	}
	return receipt, err
}

// A progressWriter reports the size of each write.
type progressWriter func(bytes int)

func (report progressWriter) Write(p []byte) (int, error) {
	report(len(p))
	return len(p), nil
}
