package sinks

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/sinks/internal/cells"
	"sluice/sinks/internal/extractor"
	"sluice/sinks/internal/target"
)

const trialSize = 100

// A trialValue is a value that a driver or a database could change. Each has a column and a row of its own.
type trialValue struct {
	Column
	text string
}

const trialNational = "trial_national"

var trialValues = []trialValue{
	{Column{"trial_text", textType}, " 007 O'Neil "},
	{Column{"trial_chinese", textType}, "广东省"},
	{Column{trialNational, textType}, strings.Repeat("镕", 1500)}, // more than 4,000 bytes of UTF-8
	{Column{"trial_integer", target.Type{Kind: target.Integer, Bits: 64}}, "9223372036854775807"},
	{Column{"trial_wide", target.Type{Kind: target.Decimal, Precision: 38, Scale: 10}}, "-1234567890123456789012345678.0123456789"},
	{Column{"trial_cents", target.Type{Kind: target.Decimal, Precision: 5, Scale: 2}}, "0.05"},
	{Column{"trial_float", target.Type{Kind: target.Float, Bits: 64}}, "0.30000000000000004"},
	{Column{"trial_date", target.Type{Kind: target.Date}}, "1969-12-31"},
	{Column{"trial_time", target.Type{Kind: target.Timestamp, Scale: 6}}, "2026-03-29 02:30:00.000125"},
	{Column{"trial_instant", target.Type{Kind: target.Instant, Scale: 6}}, "2026-03-29 01:30:00.125Z"},
}

func (v trialValue) equals(text string) bool {
	want, _ := cells.Parse(v.text, v.Type)
	got, err := cells.Parse(text, v.Type)
	return err == nil && got == want
}

// trialPhone has a country code that is not assigned.
func trialPhone(row int) string { return fmt.Sprintf("+999%07d", row) }

// trialRows are a trial's source and journal. The list's own columns are null.
type trialRows struct {
	columns []Column
	refused map[int64]string
}

// newTrialRows adds the trial's columns to l, and gives it the rows.
func newTrialRows(l *Load) *trialRows {
	r := &trialRows{columns: slices.Clone(l.Columns)}
	for _, v := range trialValues {
		r.columns = append(r.columns, v.Column)
	}
	isListed := func(name string) bool {
		return slices.ContainsFunc(l.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
	}
	types := Types{trialNational: "nvarchar2(2000)"}
	for _, name := range l.Table.Types.names() {
		if isListed(name) {
			types[name] = (*l.Table.Types)[name]
		}
	}
	if by := l.Table.Subpartitions.By; by != "" && !IsLoadColumn(by) && !isListed(by) {
		r.columns = append(r.columns, Column{by, target.Type{Kind: target.Integer, Bits: 64}}) // the list's columns are unknown
	}
	l.Columns, l.Table.Types, l.Rows, l.Source, l.Journal = r.columns, &types, trialSize, r.visit, r
	return r
}

func (r *trialRows) visit(_ context.Context, _ int64, visit func(Run) error) error {
	var columns []target.Column
	for _, c := range r.columns {
		columns = append(columns, target.Column{Name: c.Name, Type: cells.Readable(c.Type)})
	}
	b := extractor.NewBuilder(columns)
	b.Full = func(columns []arrow.Array) error { return visit(Run{First: 1, Columns: columns}) }
	for row := 1; row <= trialSize; row++ {
		texts := map[string]string{target.OKColumn: "true", target.PhoneColumn: trialPhone(row)}
		if row <= len(trialValues) {
			texts[trialValues[row-1].Name] = trialValues[row-1].text
		}
		for i := range b.Columns {
			if text, found := texts[b.Columns[i].Name]; !found {
				b.Columns[i].Null()
			} else if err := b.Columns[i].Parse(text); err != nil {
				return err
			}
		}
		if err := b.EndRow(0); err != nil {
			return err
		}
	}
	return b.Flush()
}

func (*trialRows) Begin() error { return nil }

func (r *trialRows) Rewind(after int64) error {
	maps.DeleteFunc(r.refused, func(row int64, _ string) bool { return row > after })
	return nil
}

func (r *trialRows) SetAside(rows []Refusal) error {
	for _, refusal := range rows {
		r.refused[refusal.Row] = refusal.Reason
	}
	return nil
}

type fixedAmendments []Amendment

func (fixedAmendments) Fresh() bool { return false }

func (a fixedAmendments) Take(context.Context) ([]Amendment, func() error, error) {
	return a, func() error { return nil }, nil
}
