package sinks

import (
	"context"
	"errors"
	"strings"

	"sluice/sinks/internal/target"
)

// ErrNoView means that a table has no view for the dialler to read.
var ErrNoView = errors.New("it has no view")

// A ViewPage is some rows of one load that a view shows.
type ViewPage struct {
	Load string
	// Batch and Ready are from the ledger. Batch is "" if the ledger lacks the load.
	Batch string
	Ready bool
	// Rows and Phones have each row's audit_row and audit_phone. The phones are "" if the view lacks that column.
	Rows   []int64
	Phones []string
}

// ScanView visits all that the dialler sees of l.Table, load by load, with one query at a time. It changes nothing. It fails
// if the view does not read the table, and with [ErrNoView] if only the table is there. It works only on a database.
func ScanView(ctx context.Context, s Settings, l Load, visit func(ViewPage) error) error {
	return withConnFor(ctx, longestScan, s, l.Address, true, func(ctx context.Context, conn target.Conn) error {
		query := func(ctx context.Context, statement string, args ...any) (rows [][]string, _ error) {
			err := withTimeout(ctx, longestCall, func(ctx context.Context) (err error) {
				rows, err = conn.Query(ctx, statement, args...)
				return err
			})
			return rows, err
		}
		p, err := describeTables(ctx, conn, &l)
		if err != nil {
			return err
		} else if err := p.checkView(ctx, query); err != nil || !p.table.Exists() {
			return err
		} else if !p.hasView() {
			return target.Errorf(target.Fatal, "%w %s, which the dialler reads: create it as sluice sink ddl prints it, and grant SELECT on it", ErrNoView, p.view.SQL())
		}
		return p.scanView(ctx, query, visit)
	})
}

const longestScan = 24 * longestCall

func (p *plan) scanView(ctx context.Context, query querier, visit func(ViewPage) error) error {
	load, row, phone := p.viewColumn(target.LoadColumn), p.viewColumn(target.RowColumn), "NULL"
	if len(lacking(p.view, target.PhoneColumn)) == 0 {
		phone = p.viewColumn(target.PhoneColumn)
	}
	loads, err := query(ctx, p.statement("SELECT v.its_load, l.audit_batch, l.phase, v.lowest, v.highest FROM"+
		" (SELECT %[1]s AS its_load, MIN(%[2]s) AS lowest, MAX(%[2]s) AS highest FROM %[3]s GROUP BY %[1]s) v"+
		" LEFT JOIN %[4]s l ON l.audit_load = v.its_load AND l.table_name = ? ORDER BY v.its_load", load, row, p.view.SQL(), p.ledger.SQL()), p.table.Table)
	if err != nil {
		return err
	}
	statement := p.statement("SELECT %[2]s, %[3]s FROM %[4]s WHERE %[1]s = ? AND %[2]s >= ? AND %[2]s < ?", load, row, phone, p.view.SQL())
	for _, found := range loads {
		var first, last int64
		if found[0] == "" {
			return p.viewDisagrees("shows rows that no load wrote")
		} else if err := parseNumbers(found[3:], &first, &last); err != nil {
			return err
		}
		for from := first; from <= last; from += maxFound {
			rows, err := query(ctx, statement, found[0], from, from+maxFound)
			if err != nil {
				return err
			}
			page := ViewPage{Load: strings.TrimSpace(found[0]), Batch: found[1], Ready: found[2] == phaseReady, Rows: make([]int64, len(rows))}
			for i, cells := range rows {
				if err := parseNumbers(cells, &page.Rows[i]); err != nil {
					return err
				}
				page.Phones = append(page.Phones, strings.TrimSpace(cells[1]))
			}
			if err := visit(page); err != nil {
				return asFatal(err)
			}
		}
	}
	return nil
}
