package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/output"
	"sluice/stream/internal/redact"
)

// A Page is some rows of a batch, as text for people to look at. Long cells are cut, and nested columns are left out.
type Page struct {
	Columns []string  `json:"columns"`
	Rows    []PageRow `json:"rows"`
	More    bool      `json:"more"`
	Masked  bool      `json:"masked"`
}

// A PageRow has a row's number, from 1, and a cell or nil for each column.
type PageRow struct {
	Row   int64     `json:"row"`
	Cells []*string `json:"cells"`
}

// PageOptions choose up to Limit of the rows after a number.
type PageOptions struct {
	Rows   string // [RowsFailed] if it is empty
	After  int
	Limit  int
	Masked bool // hides the middle of whatever may be a phone number
}

const (
	usualPageRows = 50
	maxPageRows   = 500
	maxPageCell   = 200
)

// Page reads no further into a batch than it must.
func (e *Engine) Page(ctx context.Context, id string, o PageOptions) (*Page, error) {
	o.Rows, o.Limit = cmp.Or(o.Rows, RowsFailed), cmp.Or(o.Limit, usualPageRows)
	if o.Limit < 0 || o.Limit > maxPageRows {
		return nil, fault.Usagef("a page has 1 to %d rows: export the batch for more", maxPageRows)
	} else if err := output.CheckRows(o.Rows); err != nil {
		return nil, err
	}
	b, err := e.openStored(id, o.Rows)
	if err != nil {
		return nil, err
	}
	defer b.close()
	page := &Page{Rows: []PageRow{}, Masked: o.Masked}
	positions := slices.DeleteFunc(b.file.Positions(), func(at int) bool { return b.file.Columns[at].Type == nil })
	for _, at := range positions {
		page.Columns = append(page.Columns, b.file.Columns[at].Name)
	}
	shows := page.chooseMasks(b)
	first, full := int64(1), errors.New("the page is full")
	err = b.file.Scan(ctx, positions, func(columns []arrow.Array) error {
		defer func() { first += int64(columns[0].Len()) }()
		columns = b.apply(first, columns)
		chosen, err := output.Chooser(o.Rows, columns)
		for row := int(max(int64(o.After)+1-first, 0)); err == nil && row < columns[0].Len(); row++ {
			if !chosen(row) {
				continue
			} else if page.More = len(page.Rows) == o.Limit; page.More {
				return full
			}
			cells := make([]*string, len(columns))
			for i, col := range columns {
				if col.IsValid(row) {
					cells[i] = new(fmt.Sprintf("%.*s", maxPageCell, shows[i](string(cell.Format(col)(nil, row)))))
				}
			}
			page.Rows = append(page.Rows, PageRow{first + int64(row), cells})
		}
		return err
	})
	if err != nil && !errors.Is(err, full) {
		return nil, err
	}
	return page, nil
}

// chooseMasks returns how each column's text is shown. Any column may hold a number, but that of a time.
func (p *Page) chooseMasks(b *storedBatch) (shows []func(string) string) {
	phones := slices.Concat(column.Matches(p.Columns, column.Phone(b.Profile.Phone.Column, column.AuditPhone.Name).Names...), column.Matches(p.Columns, column.Phone("", column.AuditPhone.Name).Names...))
	for i, name := range p.Columns {
		show := func(text string) string { return text }
		if p.Masked && slices.Contains(phones, i) {
			show = redact.Digits
		} else if p.Masked {
			show, p.Columns[i] = redact.Cell, redact.Text(name)
		}
		shows = append(shows, show)
	}
	return shows
}
