package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/stream/internal/batch"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/input"
	"sluice/stream/internal/settings"
	"sluice/stream/internal/shape"
	"sluice/stream/internal/table"
)

// A Preview is the start of a list as an audit would read it, and what the profile looks for in it.
type Preview struct {
	// Sheet is the one that was read, and Sheets are all that a workbook shows.
	Sheet  string   `json:"sheet,omitempty"`
	Sheets []string `json:"sheets,omitempty"`
	// IsText means that the format has an encoding.
	IsText bool `json:"is_text"`
	// Columns has the names in the file, and Names those after renaming. If Headerless is set, the file has no names, and the call must give Columns.
	Columns    []string     `json:"columns"`
	Names      []string     `json:"names"`
	Headerless bool         `json:"headerless,omitempty"`
	Rows       []PreviewRow `json:"rows"`
	Wanted     []Wanted     `json:"wanted"`
	// Remembered means that the sender's remembered mapping was applied.
	Remembered bool `json:"remembered,omitempty"`
	// Refusal says why the list cannot be read in this way. A column that is missing shows only in Wanted.
	Refusal *fault.Error `json:"refusal,omitempty"`
}

// A PreviewRow has a row's place in its file, and its cells as text. A null or nested cell is nil.
type PreviewRow struct {
	SourceRow int       `json:"source_row"`
	Cells     []*string `json:"cells"`
}

// Wanted is a column that a list should have.
type Wanted struct {
	Name string `json:"name"`
	// Role is phone, province or area_code; rule for any other column that the profile needs; or target for one that its last batch had, and this list lacks.
	Role string `json:"role"`
	// Column is the position of the column that has the name, or else of the only one that has a usual name for the role, or else -1.
	Column int `json:"column"`
}

const previewRows, previewCell = 8, 200

// Preview reads only the start of a list, and records nothing. Of the options, those count that decide how a list is read.
func (s *Service) Preview(ctx context.Context, a input.Arrival, o RunOptions) (*Preview, error) {
	r, err := s.startRun(ctx, nil, o)
	if err != nil {
		return nil, err
	}
	select { // a workbook's shared strings are read whole
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	opened, err := input.Open(ctx, a, r.config.Limits)
	if err != nil {
		return nil, err
	}
	defer opened.Close() //nolint:errcheck // if the file is changing, its audit will notice
	p, err := r.readStart(ctx, opened.Parts)
	if missing, is := errors.AsType[table.NoHeader](err); is {
		r.profile.Input.Columns = formats.DistinctNames(make([]string, missing.Columns))
		p, err = r.readStart(ctx, opened.Parts)
	}
	if err == nil && len(p.Rows) == 0 {
		err = errNoRows
	}
	if fault.IsSenders(err) {
		p.Refusal = fault.Classify(err)
		return p, nil
	} else if err != nil {
		return nil, err
	}
	p.Wanted, err = r.wantedIn(p.Columns, p.Names)
	return p, err
}

func (r *run) readStart(ctx context.Context, parts []formats.Part) (*Preview, error) {
	p := &Preview{Columns: []string{}, Names: []string{}, Rows: []PreviewRow{}, Wanted: []Wanted{}, Remembered: r.remembered}
	list, err := r.openTable(parts)
	if err != nil {
		return p, err
	}
	// The header is found by its new names, and shown with its own.
	rename, matches := list.Rename, list.Header.Matches
	list.Rename, list.RunRows = nil, previewRows
	list.Header.Matches = func(names []string) bool { return matches(rename.Apply(names)) }
	err = list.ScanAll(ctx, func(header []string, columns []arrow.Array, lines []int) error {
		p.Columns, p.Names = slices.Clone(header), rename.Apply(header)
		formatters := table.Formatters(columns)
		for row, line := range lines {
			cells := make([]*string, len(columns))
			for i, values := range columns {
				if values != nil && values.IsValid(row) {
					cells[i] = new(fmt.Sprintf("%.*s", previewCell, formatters[i](nil, row)))
				}
			}
			if p.Rows = append(p.Rows, PreviewRow{line, cells}); len(p.Rows) == previewRows {
				return table.ErrStop
			}
		}
		return nil
	})
	p.Sheet, p.Sheets, p.IsText = list.Found.Sheet, list.Sheets, list.Found.Format.IsText()
	p.Headerless = list.Found.HeaderLine == 0 && list.Input.Columns != nil && slices.Equal(p.Columns, list.Input.Columns)
	return p, table.IgnoreStop(err)
}

// wantedIn finds the profile's columns among a list's. own has the list's names before renaming.
func (r *run) wantedIn(own, names []string) (all []Wanted, _ error) {
	last, err := r.targetNames()
	if err != nil {
		return nil, err
	}
	want := func(role, name string, usual ...string) {
		if name == "" || slices.ContainsFunc(all, func(other Wanted) bool { return column.SameName(other.Name, name) }) {
			return
		}
		found := column.Matches(names, name)
		if found == nil {
			found = column.Matches(names, usual...)
		}
		// A table's columns must be spelt alike, and the audit's need not.
		w := Wanted{Name: cmp.Or(onlyMatch(last, name), onlyMatch(names, name), name), Role: role, Column: -1}
		if len(found) == 1 {
			w.Column = found[0]
		}
		all = append(all, w)
	}
	want("phone", cmp.Or(r.profile.Phone.Column, onlyMatch(last, column.PhoneNames...), onlyMatch(names, column.PhoneNames...), unusedPhoneName(names)), column.PhoneNames...)
	want("province", r.profile.Region.Province, column.ProvinceNames...)
	want("area_code", r.profile.Region.AreaCode, column.AreaCodeNames...)
	for _, name := range r.profile.Columns() {
		want("rule", name)
	}
	// The target's names help only if the list has a column that it does not know.
	has := func(among []string, name string) bool {
		return slices.ContainsFunc(among, func(other string) bool { return strings.EqualFold(name, other) })
	}
	hasUnknown := false
	for at, name := range own {
		hasUnknown = hasUnknown || !has(last, name) && !slices.ContainsFunc(all, func(w Wanted) bool { return w.Column == at })
	}
	for _, name := range last {
		if hasUnknown && !has(own, name) {
			want("target", name)
		}
	}
	return all, nil
}

// targetNames returns the columns that the targets are used to, which are those of the profile's last batch.
// A sender learns them from another's batch only if they are a table's, which its own lists must fit too.
func (r *run) targetNames() (names []string, _ error) {
	if len(r.routes) == 0 {
		return nil, nil
	}
	inTable := slices.ContainsFunc(r.routes, func(route settings.Route) bool { return route.Address.IsDatabase() && shape.IsEmpty(route.Shape) })
	columns, err := r.dispatcher.LastColumns(func(last batch.Receipt) bool {
		return last.Profile == r.Profile && (inTable || r.repo.Shows(last.Sender, last.History))
	})
	for _, c := range columns {
		if !r.isReplaced(c.Name) {
			names = append(names, c.Name)
		}
	}
	return names, err
}

func onlyMatch(names []string, wanted ...string) string {
	if found := column.Matches(names, wanted...); len(found) == 1 {
		return names[found[0]]
	}
	return ""
}

// unusedPhoneName is for a list with no likely phone column, or several. A name that one of them has would choose that one.
func unusedPhoneName(names []string) string {
	return column.PhoneNames[max(slices.IndexFunc(column.PhoneNames, func(name string) bool { return !column.HasName(names, name) }), 0)]
}
