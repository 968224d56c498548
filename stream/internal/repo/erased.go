package repo

import (
	"context"
	"io"
	"slices"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/state"
	"sluice/stream/internal/column"
	"sluice/stream/internal/parquet"
)

// erasedNote has the numbers of the people who were erased. It tells no more than their DND entries do,
// but an audit can read it without looking up a reason for each number.
const erasedNote = "erased"

// ErasedNumbers returns the numbers whose rows must never be stored again, in ascending order.
func (r *Repo) ErasedNumbers() (numbers []uint64, _ error) {
	if found, err := r.Note(erasedNote, (*numberList)(&numbers)); err != nil || !found {
		return nil, err
	}
	until, err := r.Store.DNDUntil(numbers)
	if err != nil {
		return nil, err
	}
	var listed []uint64 // someone who was taken off the DND list has agreed to be called again
	for i, number := range numbers {
		if until[i] != state.NotListed {
			listed = append(listed, number)
		}
	}
	return listed, nil
}

// AddErased adds numbers to [Repo.ErasedNumbers].
func (tx *Tx) AddErased(numbers ...uint64) error {
	var all numberList
	if _, err := tx.repo.Note(erasedNote, &all); err != nil {
		return err
	}
	all = append(all, numbers...)
	slices.Sort(all)
	return tx.SetNote(erasedNote, slices.Compact(all))
}

// FindPeople returns the rows that [BatchFile.ScanPeople] visits.
func (b *BatchFile) FindPeople(ctx context.Context, numbers []uint64) (rows []int64, _ error) {
	err := b.ScanPeople(ctx, numbers, PeopleScan{InCells: true}, func(v Verdicts, row int) { rows = append(rows, v.First+int64(row)) })
	return rows, err
}

// A PeopleScan says what [BatchFile.ScanPeople] reads beside the verdicts.
type PeopleScan struct {
	// InCells also finds a number among the digits of an unusable cell, such as one with two numbers. That about doubles the time.
	InCells bool
	Persons bool // see [BatchFile.ScanPersons]
}

// ScanPeople visits the rows that have any of the ascending numbers or persons.
func (b *BatchFile) ScanPeople(ctx context.Context, numbers []uint64, scan PeopleScan, visit func(v Verdicts, row int)) error {
	spell, err := b.Profile.Phone.Speller()
	if err != nil {
		return err
	}
	var positions []int
	if scan.InCells {
		if positions, err = column.Find(b.Parquet.Names(), column.Phone(b.Profile.Phone.Column)); err != nil {
			return err
		}
	}
	phones, national, lengths := map[string]uint64{}, map[string]bool{}, map[int]bool{}
	AddSpellings(phones, spell, numbers)
	persons := personsAmong(numbers)
	for _, number := range numbers[:len(numbers)-len(persons)] {
		digits := rules.NationalDigits(number)
		national[digits], lengths[len(digits)] = true, true
	}
	contains := func(digits []byte) bool {
		for length := range lengths {
			for start := 0; start+length <= len(digits); start++ {
				if national[string(digits[start:start+length])] {
					return true
				}
			}
		}
		return false
	}
	var text []byte
	return b.ScanPersons(ctx, scan.Persons || persons != nil, func(v Verdicts) error {
		typed := cell.Format(v.Columns[0])
		for row := range v.OK.Len() {
			text = v.Phones(text[:0], row)
			if _, has := phones[string(text)]; has || v.hasPerson(row, persons) || scan.InCells && len(text) == 0 && contains(onlyDigits(typed(text, row))) {
				visit(v, row)
			}
		}
		return nil
	}, positions...)
}

func onlyDigits(text []byte) []byte {
	return slices.DeleteFunc(slices.Clone(cell.Key(nil, text)), func(c byte) bool { return c < '0' || c > '9' })
}

// BlankCopy returns a copy of a tagged file in which some rows are blank. The caller must discard it.
// audit_tags and audit_ok stay, because they say which rows each load counts.
func (r *Repo) BlankCopy(ctx context.Context, file *parquet.File, rows []int64) (*state.Draft, error) {
	keep := slices.Repeat([]bool{true}, file.Rows)
	for _, row := range rows {
		keep[row-1] = false
	}
	return r.WriteDraft(func(out io.Writer) error { return file.Blank(ctx, out, keep, len(file.Columns)-2) })
}
