package api

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"

	"sluice/stream"
)

// receiptHeader carries the percent-encoded receipt when the body holds a dry run's rows.
const receiptHeader = "Sluice-Receipt"

const (
	replaceParameters = previewParameters + " date contacts dry_run sink table rows out expect_rows sha256 " + writingParameters
	submitParameters  = "batch replace " + replaceParameters
)

// expectedRows returns nil if the sender gave no count.
func (c call) expectedRows() (*int, error) {
	rows, err := strconv.Atoi(c.query.Get("expect_rows"))
	if err == nil {
		return &rows, nil
	} else if c.query.Has("expect_rows") {
		return nil, badRequest("expect_rows must be a whole number")
	}
	return nil, nil
}

// submit answers once the batch is recorded. Its deliveries continue in the background.
func submit(c call) (any, error) {
	q := c.query
	options := stream.RunOptions{BatchOptions: c.batchOptions(), Sink: q.Get("sink"), Table: q.Get("table"), Rows: q.Get("rows"), Writing: c.writing()}
	if id := c.PathValue("id"); id != "" {
		options.Batch, options.Correct = id, true
		if _, err := c.engine.Receipt(id); err != nil { // before the upload
			return nil, err
		}
	}
	arrival := stream.Arrival{Name: baseName(q.Get("name")), SHA256: q.Get("sha256")}
	if err := cmp.Or(c.checkSink(options.Sink), c.service.Admit()); err != nil {
		return nil, err
	}
	rows, rowsErr := c.expectedRows()
	rename, renameErr := c.rename()
	if err := cmp.Or(rowsErr, renameErr); err != nil {
		return nil, err
	}
	arrival.Rows, options.Rename = rows, rename
	options.Out = baseName(q.Get("out"))
	if options.Out != "" {
		options.Preview = func(r stream.Receipt) io.Writer {
			if c.Remote && r.Report != nil { // browsers and proxies refuse long headers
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
	parts, discard, err := c.receiveBatch(arrival.Name)
	if err != nil {
		return nil, err
	}
	defer discard()
	arrival.Parts = parts
	arrival.Name = cmp.Or(arrival.Name, arrival.Parts[0].Name)
	receipt, err := c.engine.Submit(c.Context(), arrival, options, nil).Wait()
	if receipt.Recorded() {
		c.engine.DropUpload(q.Get("upload"))
	}
	return receipt, err
}

// baseName strips a name's folders. The name only gives the format, and is never opened.
func baseName(name string) string {
	if name == "" {
		return ""
	}
	return path.Base(strings.ReplaceAll(name, `\`, "/"))
}

// receiveBatch spools the body, which is one file or a form of parts. A call that names an upload has no body.
func (c call) receiveBatch(name string) (_ []stream.Part, discard func(), _ error) {
	if id := c.query.Get("upload"); id != "" {
		return c.engine.OpenUpload(id)
	}
	if parts, discard, err := c.receiveForm(); parts != nil || err != nil {
		return parts, discard, err
	} else if name == "" {
		return nil, nil, badRequest("name is missing: give the file's name, whose extension sets the format, as in ?name=june.csv")
	}
	part, discard, err := c.engine.Receive(name, c.Body, c.engine.Settings().Limits.Bytes)
	return []stream.Part{part}, discard, err
}

// Submit streams a batch to the service. In a dry run, preview may be set, and gets the rows that
// o.Out would get. For a refused batch, Submit returns both a receipt and an error.
func (c *Client) Submit(ctx context.Context, a stream.Arrival, o stream.RunOptions, preview io.Writer) (receipt stream.Receipt, err error) {
	query := batchQuery(o.BatchOptions)
	for key, value := range map[string]string{"name": a.Name, "sink": o.Sink, "table": o.Table} {
		query.Set(key, value)
	}
	if a.Rows != nil {
		query.Set("expect_rows", strconv.Itoa(*a.Rows))
	}
	if preview != nil {
		withWriting(query, o.Writing).Set("out", o.Out)
	}
	if preview != nil || cmp.Or(o.Sink, o.Table) != "" {
		query.Set("rows", o.Rows)
	}
	route := "/v1/batches"
	if o.Correct {
		route += "/" + url.PathEscape(o.Batch) + "/replace"
		query.Del("batch")
		query.Del("replace")
	}
	r := c.withReading(request{method: http.MethodPost, path: route, query: query, answer: &receipt})
	r.setForm(a.Parts, o.Progress)
	if preview == nil {
		err = c.decode(ctx, r, &receipt)
	} else {
		err = c.send(ctx, r, preview)
	}
	return receipt, err
}
