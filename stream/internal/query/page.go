package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/output"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/table"
)

// A Page is some rows of a batch, as text for people to read. Long cells are cut, and nested columns are left out.
type Page struct {
	Columns []string  `json:"columns"`
	Rows    []PageRow `json:"rows"`
	More    bool      `json:"more"`
	Masked  bool      `json:"masked"`
}

// A PageRow has a row's number, from 1, and a cell for each column. A null cell is nil.
type PageRow struct {
	Row   int64     `json:"row"`
	Cells []*string `json:"cells"`
	// SourceRow is its row in the sheet, or its line in the text file, that was submitted. If that is not known, it equals Row.
	SourceRow int64 `json:"source_row"`
}

// PageOptions choose up to Limit rows whose numbers are greater than After.
type PageOptions struct {
	Rows   string // failed if empty
	After  int
	Limit  int
	Masked bool // hides the middle of anything that may be a phone number
}

const (
	defaultPageRows = 50
	maxPageRows     = 500
	maxPageCell     = 200
)

// Page returns some rows of a batch. It stops reading when the page is full.
func (s *Service) Page(ctx context.Context, id string, o PageOptions) (*Page, error) {
	o.Rows, o.Limit = cmp.Or(o.Rows, output.RowsFailed), cmp.Or(o.Limit, defaultPageRows)
	if o.Limit < 0 || o.Limit > maxPageRows {
		return nil, fault.Usagef("a page has 1 to %d rows: export the batch for more", maxPageRows)
	} else if err := output.CheckRows(o.Rows); err != nil {
		return nil, err
	}
	b, err := s.Repo.OpenRows(ctx, id, o.Rows)
	if err != nil {
		return nil, err
	}
	defer b.Close()
	positions := slices.DeleteFunc(b.Parquet.Positions(), func(at int) bool { return b.Parquet.Columns[at].Type == nil || b.Parquet.Columns[at].Nested != nil })
	page := &Page{Columns: column.Select(b.Parquet.Names(), positions), Rows: []PageRow{}, Masked: o.Masked}
	masks, first := page.chooseMasks(b.Profile.Phone.Column), int64(1)
	err = b.Parquet.Scan(ctx, positions, func(columns []arrow.Array) error {
		columns = b.Overlay.Apply(first, columns)
		chosen, err := output.Chooser(o.Rows, columns)
		for row := int(max(int64(o.After)+1-first, 0)); err == nil && row < columns[0].Len(); row++ {
			if !chosen(row) {
				continue
			}
			if len(page.Rows) == o.Limit {
				page.More = true
				return table.ErrStop
			}
			cells := make([]*string, len(columns))
			for i, values := range columns {
				if values.IsValid(row) {
					cells[i] = new(fmt.Sprintf("%.*s", maxPageCell, masks[i](string(cell.Format(values)(nil, row)))))
				}
			}
			page.Rows = append(page.Rows, PageRow{first + int64(row), cells, b.SourceRows.Of(first + int64(row))})
		}
		first += int64(columns[0].Len())
		return err
	})
	if err := table.IgnoreStop(err); err != nil {
		return nil, err
	}
	return page, nil
}

// chooseMasks returns the function that shows each column's text. Any column, and even its name, may hold a phone number.
func (p *Page) chooseMasks(phoneColumn string) (masks []func(string) string) {
	phones := slices.Concat(column.Matches(p.Columns, column.Phone(phoneColumn).Names...), column.Matches(p.Columns, column.Phone("", column.AuditPhone.Name).Names...))
	for i, name := range p.Columns {
		mask := func(text string) string { return text }
		if p.Masked && slices.Contains(phones, i) {
			mask = redact.Digits
		} else if p.Masked {
			mask, p.Columns[i] = redact.Cell, redact.Text(name)
		}
		masks = append(masks, mask)
	}
	return masks
}
