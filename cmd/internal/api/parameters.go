package api

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/stream"
)

// The query parameters that correspond to the flags for reading and writing files.
const (
	readingParameters = "country phone_column format encoding delimiter line_end escape sheet columns date_order null int96"
	writingParameters = "out_format out_encoding out_delimiter out_line_end raw"
)

// The query parameters that are not text. [checkValue] checks them before a route runs.
var (
	switchParameters = []string{"abandon", "accept_loss", "again", "confirm", "counts", "dry_run", "no_targets", "no_withdraw", "quick", "raw", "replace", "sync", "wait"}
	countParameters  = []string{"after", "last", "limit", "offset"}
)

type parameters map[string]*string

func readingFields(r *stream.Reading) parameters {
	return parameters{
		"country": &r.Country, "phone_column": &r.PhoneColumn, "format": &r.Format, "encoding": &r.Encoding, "delimiter": &r.Delimiter,
		"line_end": &r.LineEnd, "escape": &r.Escape, "sheet": &r.Sheet, "columns": &r.Columns, "date_order": &r.DateOrder,
		"null": &r.Null, "int96": &r.Int96,
	}
}

func inputFields(in stream.Input) parameters {
	return readingFields(&stream.Reading{
		Format: in.Format, Encoding: in.Encoding, Delimiter: in.Delimiter, LineEnd: in.LineEnd, Escape: in.Escape, Sheet: in.Sheet,
		DateOrder: in.DateOrder, Null: in.Null, Int96: in.Int96, Columns: strings.Join(in.Columns, ","),
	})
}

func writingFields(w *stream.Writing) parameters {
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
	readingFields(&r).read(c.query)
	return r
}

func (c call) writing() (w stream.Writing) {
	writingFields(&w).read(c.query)
	w.Raw = c.isOn("raw")
	return w
}

func withWriting(query url.Values, w stream.Writing) url.Values {
	writingFields(&w).addTo(query)
	if w.Raw {
		query.Set("raw", "true")
	}
	return query
}

// checkValue refuses a switch or a count that cannot be read. An empty count is allowed.
func checkValue(name, value string) error {
	if _, err := strconv.ParseBool(value); err != nil && slices.Contains(switchParameters, name) {
		return badRequest("%s is %q: it must be true or false", name, value)
	}
	if count, err := strconv.Atoi(cmp.Or(value, "0")); (err != nil || count < 0) && slices.Contains(countParameters, name) {
		return badRequest("%s is %.20q: it must be a whole number, from 0", name, value)
	}
	return nil
}

// isOn returns one of switchParameters, or false if it is absent.
func (c call) isOn(name string) bool {
	on, _ := strconv.ParseBool(c.query.Get(name))
	return on
}

// count returns one of countParameters, or zero if it is absent.
func (c call) count(name string) int {
	count, _ := strconv.Atoi(c.query.Get(name))
	return count
}

// readNames returns the items of a comma-separated parameter.
func (c call) readNames(name string) (names []string) {
	for item := range strings.SplitSeq(c.query.Get(name), ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			names = append(names, item)
		}
	}
	return names
}

func (c call) batchOptions() stream.BatchOptions {
	q := c.query
	return stream.BatchOptions{
		Profile: q.Get("profile"), Sender: q.Get("sender"), Batch: q.Get("batch"), Date: q.Get("date"), Contacts: q.Get("contacts"),
		Replace: c.isOn("replace"), DryRun: c.isOn("dry_run"),
	}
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
