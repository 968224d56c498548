package api

import (
	"net/url"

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
	if ofWriting(&w).addTo(query); w.Raw {
		query.Set("raw", "true")
	}
	return query
}
