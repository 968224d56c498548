package stream

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/table"
)

var usualPhoneColumns = []string{
	"phone", "phonenumber", "phoneno", "mobile", "mobilenumber", "mobileno", "mobilephone", "cellphone",
	"tel", "telephone", "telephonenumber", "msisdn",
	"手机", "手机号", "手机号码", "电话", "电话号码", "联系电话", "号码", "用户号码", "客户号码",
}

var (
	usualProvinceColumns = []string{"province", "省份", "省", "归属省", "所在省"}
	usualAreaCodeColumns = []string{"area_code", "区号", "长途区号"}
)

// A wantedColumn is looked for by name, in any letter case and spacing.
type wantedColumn struct {
	role     string   // for messages
	names    []string // any of them; none if the column is not wanted
	remedy   string
	optional bool
}

// phoneColumn is the one with this name or, without a name, with any of the usual ones.
func phoneColumn(name string, others ...string) wantedColumn {
	c := wantedColumn{role: "phone", names: []string{name}, remedy: "name the right one with --phone-column or phone.column"}
	if name == "" {
		c.names = slices.Concat(usualPhoneColumns, others)
	}
	return c
}

func namedColumn(role, name, setting string) wantedColumn {
	if name == "" {
		return wantedColumn{optional: true}
	}
	return wantedColumn{role: role, names: []string{name}, remedy: "name the right one with " + setting}
}

func (c wantedColumn) matches(header []string) (found []int) {
	folded := make([]string, len(c.names))
	for i, name := range c.names {
		folded[i] = formats.FoldName(name)
	}
	for _, isWanted := range []func(name string) bool{
		func(name string) bool { return len(c.names) == 1 && c.names[0] == name },
		func(name string) bool { return slices.Contains(folded, formats.FoldName(name)) },
	} {
		for i, name := range header {
			if name != "" && isWanted(name) {
				found = append(found, i)
			}
		}
		if found != nil {
			break
		}
	}
	return found
}

// findColumns returns the position of each wanted column, or -1 for an optional one that is not there.
func findColumns(header []string, wanted []wantedColumn) ([]int, error) {
	positions := make([]int, len(wanted))
	for i, c := range wanted {
		switch found := c.matches(header); {
		case len(found) == 1:
			positions[i] = found[0]
		case len(found) > 1 && header[found[0]] == header[found[1]]:
			return nil, fault.Refusef("columns %d and %d are both named %q: give one of them another name", found[0]+1, found[1]+1, header[found[0]])
		case len(found) > 1:
			return nil, fault.Refusef("both %q and %q could be its %s column: rename one, or %s", header[found[0]], header[found[1]], c.role, c.remedy)
		case c.optional:
			positions[i] = -1
		case len(c.names) == 1:
			return nil, fault.Refusef("it has no column %q, only %s: %s", c.names[0], listNames(header), c.remedy)
		default:
			return nil, fault.Refusef("it has no %s column that sluice knows by name, only %s: %s", c.role, listNames(header), c.remedy)
		}
	}
	return positions, nil
}

func present(positions []int) []int {
	return slices.DeleteFunc(slices.Clone(positions), func(position int) bool { return position < 0 })
}

func listNames(header []string) string {
	const most = 40
	var shown []string
	for _, name := range header[:min(len(header), most)] {
		shown = append(shown, strconv.Quote(mask(shorten(name))))
	}
	if len(header) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(header)-most))
	}
	return strings.Join(shown, ", ")
}

func shorten(text string) string {
	if short := fmt.Sprintf("%.60s", text); len(short) < len(text) {
		return short + "…"
	}
	return strings.Clone(text)
}

func sameName(a, b string) bool { return formats.FoldName(a) == formats.FoldName(b) }

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return sameName(other, name) })
}

func namesOf(fields []arrow.Field) (names []string) {
	for _, field := range fields {
		names = append(names, field.Name)
	}
	return names
}

// allPositions returns 0 to count-1.
func allPositions(count int) []int { return table.Positions(nil, -1, count) }

func pickColumns[T any](all []T, positions []int) (picked []T) {
	for _, at := range positions {
		picked = append(picked, all[at])
	}
	return picked
}
