package repo

import (
	"context"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/column"
	"sluice/stream/internal/output"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

// Verdicts are the audit's three columns for some adjacent rows.
type Verdicts struct {
	First        int64 // the number of the first row, from 1
	Columns      []arrow.Array
	Phones, Tags cell.Formatter
	OK           *array.Boolean
	Persons      []uint64 // see [BatchFile.ScanPersons]
}

// ScanVerdicts visits the verdicts of the audit, without the overlay. In Columns, they follow the other columns that are asked for.
func (b *BatchFile) ScanVerdicts(ctx context.Context, visit func(Verdicts) error, others ...int) error {
	const auditColumns = 3
	first, own := int64(1), b.Parquet.Positions()[max(len(b.Parquet.Columns)-auditColumns, 0):]
	return b.Parquet.Scan(ctx, slices.Concat(others, own), func(columns []arrow.Array) error {
		ok, isFlag := columns[len(columns)-1].(*array.Boolean)
		if !isFlag || len(own) < auditColumns {
			return output.ErrNoVerdicts
		}
		v := Verdicts{first, columns, cell.Format(columns[len(others)]), cell.Format(columns[len(others)+1]), ok, nil}
		first += int64(ok.Len())
		return visit(v)
	})
}

// A FoundRow is a row that has a wanted number, with the audit's verdict.
type FoundRow struct {
	Row    int64
	Number uint64
	Tags   string
	OK     bool
}

// AddSpellings maps each number's audit_phone to the number. It leaves out the hashes of persons.
func AddSpellings(numberOf map[string]uint64, spell func(uint64) string, numbers []uint64) {
	for _, number := range numbers {
		if !rules.IsPerson(number) {
			numberOf[spell(number)] = number
		}
	}
	delete(numberOf, "") // another country's number has no national spelling
}

// findOK returns the rows that were ok at the audit and have any of the ascending numbers or persons, in order.
func (b *BatchFile) findOK(ctx context.Context, numbers ...uint64) (found []FoundRow, _ error) {
	spell, err := b.Profile.Phone.Speller()
	if err != nil {
		return nil, err
	}
	wanted, persons := map[string]uint64{}, personsAmong(numbers)
	AddSpellings(wanted, spell, numbers)
	var phone []byte
	err = b.ScanPersons(ctx, persons != nil, func(v Verdicts) error {
		for row := range v.OK.Len() {
			phone = v.Phones(phone[:0], row)
			number, has := wanted[string(phone)]
			if v.hasPerson(row, persons) {
				number, has = v.Persons[row], true
			}
			if has && v.OK.Value(row) {
				found = append(found, FoundRow{v.First + int64(row), number, string(v.Tags(nil, row)), v.OK.Value(row)})
			}
		}
		return nil
	})
	return found, err
}

// Pick returns which rows matched a delivery's "when" condition at the audit, or nil for all rows.
func (b *BatchFile) Pick(ctx context.Context, d *batch.DeliveryState) ([]bool, error) {
	picked, err := output.Pick(ctx, d.Target.When, b.Parquet)
	b.Overlay.RestorePicked(d, picked)
	return picked, err
}

// Amended returns the file with its verdicts as they are now.
func (b *BatchFile) Amended(ctx context.Context) (*parquet.File, error) {
	if len(b.Overlay.Rows) == 0 {
		return b.Parquet, nil
	}
	// Few combinations of tags occur, so each row keeps only the id of its combination.
	texts, ids := []string{""}, map[string]int32{"": 0}
	combinations, flags := make([]int32, 0, b.Parquet.Rows), array.NewBooleanBuilder(memory.DefaultAllocator)
	var text []byte
	err := b.ScanVerdicts(ctx, func(v Verdicts) error {
		columns := b.Overlay.Apply(v.First, v.Columns)
		format, ok := cell.Format(columns[1]), columns[2].(*array.Boolean)
		for row := range ok.Len() {
			text = format(text[:0], row)
			id, known := ids[string(text)]
			if !known {
				id = int32(len(texts))
				ids[string(text)], texts = id, append(texts, string(text))
			}
			combinations = append(combinations, id)
			flags.Append(ok.Value(row))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	ok := flags.NewArray()
	isVerdict := func(name string) bool { return name == column.AuditTags.Name || name == column.AuditOK.Name }
	return b.Parquet.WithColumns(isVerdict, func(w *parquet.Writer) error {
		err := w.AddColumn(column.AuditTags, func(start, end int) arrow.Array {
			var tags table.TextBuilder
			for _, id := range combinations[start:end] {
				tags.Append([]byte(texts[id]), id == 0)
			}
			return tags.Take()
		})
		if err != nil {
			return err
		}
		return w.AddColumn(column.AuditOK, func(start, end int) arrow.Array { return array.NewSlice(ok, int64(start), int64(end)) })
	})
}
