package api

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
	"time"

	"sluice/stream"
)

// The query parameters that stand for the flags on reading and on writing files.
const (
	readingParameters = "country phone_column format encoding delimiter line_end escape sheet columns date_order"
	writingParameters = "out_format out_encoding out_delimiter out_line_end raw"
)

type parameters map[string]*string

func ofReading(r *stream.Reading) parameters {
	return parameters{
		"country": &r.Country, "phone_column": &r.PhoneColumn, "format": &r.Format, "encoding": &r.Encoding, "delimiter": &r.Delimiter,
		"line_end": &r.LineEnd, "escape": &r.Escape, "sheet": &r.Sheet, "columns": &r.Columns, "date_order": &r.DateOrder,
	}
}

func ofWriting(w *stream.Writing) parameters {
	return parameters{"out_format": &w.Format, "out_encoding": &w.Encoding, "out_delimiter": &w.Delimiter, "out_line_end": &w.LineEnd}
}

func (p parameters) read(query url.Values) {
	for name, value := range p {
		*value = query.Get(name)
	}
}

func (p parameters) addTo(query url.Values) {
	for name, value := range p {
		if *value != "" {
			query.Set(name, *value)
		}
	}
}

func (c call) reading() (r stream.Reading) {
	ofReading(&r).read(c.query)
	return r
}

func (c call) writing() (w stream.Writing, err error) {
	ofWriting(&w).read(c.query)
	err = c.readSwitch("raw", &w.Raw)
	return w, err
}

func withWriting(query url.Values, w stream.Writing) url.Values {
	ofWriting(&w).addTo(query)
	if w.Raw {
		query.Set("raw", "true")
	}
	return query
}

func (c call) readSwitch(name string, into *bool) (err error) {
	if !c.query.Has(name) {
		return nil
	}
	if *into, err = strconv.ParseBool(c.query.Get(name)); err != nil {
		return badRequest("%s is %q: it must be true or false", name, c.query.Get(name))
	}
	return nil
}

// readCount leaves into alone if the parameter is absent or empty.
func (c call) readCount(name string, into *int) (err error) {
	if c.query.Get(name) == "" {
		return nil
	}
	if *into, err = strconv.Atoi(c.query.Get(name)); err != nil || *into < 0 {
		return badRequest("%s is %.20q: it must be a whole number, from 0", name, c.query.Get(name))
	}
	return nil
}

// readNames takes a list with commas.
func (c call) readNames(name string) (names []string) {
	for item := range strings.SplitSeq(c.query.Get(name), ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			names = append(names, item)
		}
	}
	return names
}

func (c call) readBatchOptions(o *stream.BatchOptions) error {
	q := c.query
	o.Profile, o.Sender, o.Batch, o.Date, o.Contacts = q.Get("profile"), q.Get("sender"), q.Get("batch"), q.Get("date"), q.Get("contacts")
	return cmp.Or(c.readSwitch("replace", &o.Replace), c.readSwitch("dry_run", &o.DryRun))
}

func batchQuery(o stream.BatchOptions) url.Values {
	return url.Values{
		"profile": {o.Profile}, "sender": {o.Sender}, "batch": {o.Batch}, "date": {o.Date}, "contacts": {o.Contacts},
		"replace": {strconv.FormatBool(o.Replace)}, "dry_run": {strconv.FormatBool(o.DryRun)},
	}
}

func readDuration(name, text string) (time.Duration, error) {
	duration, err := time.ParseDuration(cmp.Or(text, "0s"))
	if err != nil {
		return 0, badRequest("%s is %q: it must be a time with its unit, such as 30s", name, text)
	}
	return duration, nil
}
