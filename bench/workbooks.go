package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/xuri/excelize/v2"

	"sluice/bench/internal/process"
)

// measureWorkbooks reads a workbook as sluice writes it, and one with shared strings, as Excel writes it.
func measureWorkbooks(w workspace) error {
	_, err := w.run("convert", "batch.parquet", "inline.xlsx")
	if err := errors.Join(err, w.writeSharedStrings("shared.xlsx")); err != nil {
		return err
	}
	var all []contender
	kinds, hasPeer := []string{"inline", "shared"}, len(w.installed("fastexcel", "polars")) == 2
	for _, kind := range kinds {
		all = append(all, w.command("sluice, "+kind, w.sluice, "convert", kind+".xlsx", "sluice-"+kind+".parquet"))
		if hasPeer {
			all = append(all, contender{name: "fastexcel, " + kind, otherWork: true, run: func() (process.Sample, error) {
				return w.script("convert_with_fastexcel.py", kind+".xlsx", "fastexcel-"+kind+".parquet")
			}})
		}
	}
	if err := w.race(all); err != nil || !hasPeer {
		return err
	}
	for i, kind := range kinds {
		w.found.AddTarget("lead over fastexcel, with "+kind+" strings", w.found.Timings[2*i+1].Median/w.found.Timings[2*i].Median, "times", true, 1)
		err = errors.Join(err, checkSame(w, "sluice-"+kind+".parquet", "fastexcel-"+kind+".parquet"))
	}
	return err
}

// writeSharedStrings holds the whole workbook in memory, as only then does the library share its strings.
func (w workspace) writeSharedStrings(name string) error {
	book, rows := excelize.NewFile(), 1
	defer book.Close()
	err := book.SetSheetRow("Sheet1", "A1", &[]string{"id", "phone", "province", "area_code", "channel", "name", "served", "amount"})
	for r := range w.Batch() {
		rows++
		served := r.Served.Truncate(time.Minute).Add(time.Second) // sluice spells midnight without its time
		cells := []any{r.ID, r.Phone, r.Province, r.AreaCode, r.Channel, r.Name, served, r.Amount}
		if r.Phone == "" {
			cells[1] = nil
		}
		if err := book.SetSheetRow("Sheet1", fmt.Sprint("A", rows), &cells); err != nil {
			return err
		}
	}
	return errors.Join(err, book.SaveAs(w.path(name)))
}
