package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/input"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/table"
)

// An Inspection is what a file seems to be.
type Inspection struct {
	input.FileSummary
	Columns []ColumnSummary `json:"columns"`
	// Headerless means that the file has no header, so the columns' names are made up.
	Headerless bool   `json:"headerless,omitempty"`
	Country    string `json:"country"`
	Phone      string `json:"phone_column"`
	// Usable is how many of the first Sampled rows have a usable number.
	Usable   int    `json:"usable"`
	Sampled  int    `json:"sampled"`
	Province string `json:"province_column,omitempty"`
	AreaCode string `json:"area_code_column,omitempty"`
}

// A ColumnSummary describes a column by its first rows.
type ColumnSummary struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Example string `json:"example"` // with any phone number hidden

	sample []string
}

const inspectedRows = 1000

// Inspect reads a whole file, and guesses its phone column and its country, unless they are given.
func Inspect(ctx context.Context, a input.Arrival, o input.FileOptions) (found Inspection, _ error) {
	f, err := input.OpenAsParquet(ctx, a, o, "")
	if missing, is := errors.AsType[table.NoHeader](err); is {
		found.Headerless, o.Input.Columns = true, formats.DistinctNames(make([]string, missing.Columns))
		f, err = input.OpenAsParquet(ctx, a, o, "")
	}
	if err != nil {
		return found, err
	}
	defer f.Close() //nolint:errcheck // if the file is changing, the run will notice
	found.FileSummary = f.Summary
	if err = found.readColumns(ctx, f); err == nil {
		err = found.guess(f.Names(), o)
	}
	if err != nil {
		return found, fmt.Errorf("%s: %w", a.Name, err)
	}
	return found, nil
}

// readColumns samples each column, and then checks every page of the file.
func (x *Inspection) readColumns(ctx context.Context, f input.File) error {
	for position, c := range f.Columns {
		summary := ColumnSummary{Name: c.Name, Type: "nested"}
		if c.Type != nil && c.Nested == nil {
			summary.Type = strings.Replace(c.Type.String(), "utf8", "text", 1)
			if err := table.IgnoreStop(f.Scan(ctx, []int{position}, summary.addToSample)); err != nil {
				return err
			}
		}
		x.Columns = append(x.Columns, summary)
	}
	return f.ReadPages(ctx, nil, nil)
}

func (c *ColumnSummary) addToSample(columns []arrow.Array) error {
	format := cell.Format(columns[0])
	for row := range columns[0].Len() {
		text := redact.Shorten(string(format(nil, row)))
		if _, notDate := (cell.Conventions{}).Day([]byte(text)); c.Example == "" && notDate != nil {
			c.Example = redact.Text(text)
		}
		c.Example, c.sample = cmp.Or(c.Example, text), append(c.sample, text)
		if len(c.sample) == inspectedRows {
			return table.ErrStop
		}
	}
	return nil
}

func (c ColumnSummary) usable(country string) (count int) {
	for _, text := range c.sample {
		if number, err := rules.ParseNumber(text, country); err == nil && rules.Fault(number) == "" {
			count++
		}
	}
	return count
}

// guess picks the column with the most usable numbers, from those with a phone column's name if there are any.
func (x *Inspection) guess(names []string, o input.FileOptions) error {
	phone := column.Phone(o.PhoneColumn)
	if _, err := column.Find(names, phone); err != nil && o.PhoneColumn != "" {
		return err
	}
	named := column.Matches(names, phone.Names...)
	candidates, best := named, -1
	if named == nil {
		candidates = column.All(len(names))
	}
	for _, position := range candidates {
		c := x.Columns[position]
		country := cmp.Or(strings.ToUpper(o.Country), rules.GuessCountry(c.sample))
		if usable := c.usable(country); country != "" && (best < 0 || usable > x.Usable) {
			best, x.Country, x.Usable, x.Sampled = position, country, usable, len(c.sample)
		}
	}
	switch _, err := rules.ParseNumber("", o.Country); {
	case err != nil && o.Country != "":
		return fault.Usagef("%v", err)
	case best < 0:
		return fault.Usagef("its numbers do not show their country, or it has none among %s: pass --country, as in --country GB", column.List(names))
	case named == nil && 2*x.Usable <= x.Sampled:
		return fault.Code("no_phone_column", "columns", column.Excerpts(names)).Refusef("none of its columns, %s, has mostly numbers of %s: name one with --phone-column, or check --country", column.List(names), x.Country)
	case x.Headerless:
		x.Columns[best].Name = "phone"
	}
	first := func(usual []string) string {
		if found := column.Matches(names, usual...); found != nil {
			return names[found[0]]
		}
		return ""
	}
	x.Phone, x.Province, x.AreaCode = x.Columns[best].Name, first(column.ProvinceNames), first(column.AreaCodeNames)
	return nil
}
