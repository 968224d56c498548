package lists

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/stream/internal/column"
	"sluice/stream/internal/deliver"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/input"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
	"sluice/stream/internal/table"
)

// A Service imports lists. It is safe for concurrent use.
type Service struct {
	Repo       *repo.Repo
	Config     *settings.Config
	Dispatcher *deliver.Dispatcher
}

// A List is a file of numbers: opt-outs, earlier contacts or results.
type List struct {
	Name        string // its extension names the format
	Content     io.Reader
	Size        int64  // if set, a list that is too large is refused before it is read
	PhoneColumn string // if empty, the column is found by its name
	Input       formats.Input
	// Parts, if set, are a folder's part files, in place of Content.
	Parts []formats.Part
	// If Rows is set, a list with another count is refused.
	Rows *int
}

// A listRow is an entry with a usable number. It is valid only during its visit.
type listRow struct {
	number     uint64
	row, index int
	columns    []cell.Formatter // the phone column, and then the other wanted columns
}

// text returns the cell in a wanted column, or "" if the list lacks that column.
func (r listRow) text(position int) string {
	if r.columns[position] == nil {
		return ""
	}
	return string(r.columns[position](nil, r.index))
}

// readList visits the usable entries, and reports the others to tally.
// It returns the file's SHA-256, and its [input.Table.Variant].
func (s *Service) readList(ctx context.Context, list List, others []column.Wanted, tally *Tally, visit func(listRow)) (sum, variant string, err error) {
	sum, err = s.openList(list, append([]column.Wanted{s.phoneColumn(list)}, others...), func(file *input.Table, reader *rules.ListReader) error {
		err := file.ScanWanted(ctx, func(columns []arrow.Array, rows []int) error {
			numbers, err := reader.Read(columns[0])
			if err != nil {
				return fault.Code("wrong_column_type").Refusef("the phone column cannot be read, as %w", err)
			}
			formatters := table.Formatters(columns)
			for i, number := range numbers {
				if row := (listRow{number, rows[i], i, formatters}); rules.Fault(number) == "" {
					visit(row)
				} else {
					tally.report(row.row, row.text(0), rules.Fault(number))
				}
			}
			return nil
		})
		variant = file.Variant()
		return err
	})
	return sum, variant, err
}

func (s *Service) phoneColumn(list List) column.Wanted {
	var configured []string
	for _, p := range s.Config.Profiles {
		configured = append(configured, p.Phone.Column)
	}
	return column.Phone(list.PhoneColumn, configured...)
}

// openList spools a list, and has read scan it. It returns the file's SHA-256. The first wanted column is the phone column.
func (s *Service) openList(list List, wanted []column.Wanted, read func(*input.Table, *rules.ListReader) error) (sum string, err error) {
	if err := list.Input.Validate(); err != nil {
		return "", err
	}
	reader, err := rules.NewListReader(s.Config.Country())
	if err != nil {
		return "", err
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", list.Name, err)
		}
	}()
	digest, limits := sha256.New(), s.Config.Limits
	if err := limits.CheckSize(0, list.Size); err != nil {
		return "", err
	}
	for _, part := range list.Parts {
		if _, err := io.Copy(digest, io.NewSectionReader(part, 0, part.Size())); err != nil {
			return "", err
		}
	}
	if list.Parts == nil {
		part, discard, err := s.Repo.Receive(filepath.Base(list.Name), io.TeeReader(list.Content, digest), limits.Bytes, limits)
		if err != nil {
			return "", err
		}
		defer discard()
		list.Parts = []formats.Part{part}
	}
	file, err := input.OpenTable(list.Parts, input.Sender{Input: list.Input}, limits, s.Config.Country(), wanted...)
	if err != nil {
		return "", err
	}
	file.Ragged = true
	if err := read(file, reader); err != nil {
		return "", err
	}
	return hex.EncodeToString(digest.Sum(nil)), input.Opened{Rows: list.Rows}.CheckRows(file.Scanned)
}

// numbersByDay collects the entries of a list.
type numbersByDay map[arrow.Date32][]uint64

// days returns the days in order. It also sorts each day's numbers, and removes repeats.
func (n numbersByDay) days() []arrow.Date32 {
	for day, numbers := range n {
		slices.Sort(numbers)
		n[day] = slices.Compact(numbers)
	}
	return slices.Sorted(maps.Keys(n))
}
