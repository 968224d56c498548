package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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
	FileSummary
	Columns []ColumnSummary `json:"columns"`
	// Headerless means that the columns' names are made up.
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
	Example string `json:"example"` // with any phone number masked

	sample []string
}

const inspectedRows = 1000

// Inspect reads a whole file, and guesses its phone column and, if that is not given, its country.
func Inspect(ctx context.Context, a Arrival, o FileOptions) (found Inspection, _ error) {
	f, err := input.OpenAsParquet(ctx, a, o, "")
	if missing, is := errors.AsType[table.NoHeader](err); is {
		found.Headerless, o.Input.Columns = true, formats.DistinctNames(make([]string, missing.Columns))
		f, err = input.OpenAsParquet(ctx, a, o, "")
	}
	if err != nil {
		return found, err
	}
	defer f.Close() //nolint:errcheck // the run will see a change
	found.FileSummary = f.Summary
	for position, c := range f.Columns {
		col := ColumnSummary{Name: c.Name, Type: "nested"}
		if c.Type != nil {
			col.Type = strings.Replace(c.Type.String(), "utf8", "text", 1)
			err = cmp.Or(err, col.takeSample(ctx, f, position))
		}
		found.Columns = append(found.Columns, col)
	}
	if err = cmp.Or(err, f.ReadPages(ctx, nil, nil)); err == nil {
		err = found.guess(f.Names(), o)
	}
	if err != nil {
		return found, fmt.Errorf("%s: %w", a.Name, err)
	}
	return found, nil
}

func (c *ColumnSummary) takeSample(ctx context.Context, f input.File, position int) error {
	enough := errors.New("the sample is full")
	err := f.Scan(ctx, []int{position}, func(columns []arrow.Array) error {
		for row, format := 0, cell.Format(columns[0]); row < columns[0].Len(); row++ {
			text := redact.Shorten(string(format(nil, row)))
			if _, notDate := (cell.Conventions{}).Day([]byte(text)); c.Example == "" && notDate != nil {
				c.Example = redact.Text(text)
			}
			c.Example, c.sample = cmp.Or(c.Example, text), append(c.sample, text)
			if len(c.sample) == inspectedRows {
				return enough
			}
		}
		return nil
	})
	if errors.Is(err, enough) {
		return nil
	}
	return err
}

func (c ColumnSummary) usable(country string) (count int) {
	for _, text := range c.sample {
		if number, err := rules.ParseNumber(text, country); err == nil && rules.Fault(number) == "" {
			count++
		}
	}
	return count
}

func (x *Inspection) guess(names []string, o FileOptions) error {
	phone := column.Phone(o.PhoneColumn)
	candidates := column.Matches(names, phone.Names...)
	if _, err := column.Find(names, []column.Wanted{phone}...); err != nil && o.PhoneColumn != "" {
		return err
	} else if candidates == nil {
		candidates = column.All(len(names))
	}
	best := -1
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
	case column.Matches(names, phone.Names...) == nil && 2*x.Usable <= x.Sampled:
		return fault.Refusef("none of its columns, %s, has mostly numbers of %s: name one with --phone-column, or check --country", column.List(names), x.Country)
	case x.Headerless:
		x.Columns[best].Name = "phone"
	}
	x.Phone = x.Columns[best].Name
	named := func(usual []string) string {
		if at := slices.IndexFunc(names, func(name string) bool { return column.Matches([]string{name}, usual...) != nil }); at >= 0 {
			return names[at]
		}
		return ""
	}
	x.Province, x.AreaCode = named(column.ProvinceNames), named(column.AreaCodeNames)
	return nil
}
