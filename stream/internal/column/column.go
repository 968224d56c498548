package column

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/table"
)

// The columns that sluice appends. Every stored file ends in the first three, in this order.
var (
	AuditPhone   = arrow.Field{Name: "audit_phone", Type: arrow.BinaryTypes.String, Nullable: true}
	AuditTags    = arrow.Field{Name: "audit_tags", Type: arrow.BinaryTypes.String, Nullable: true}
	AuditOK      = arrow.Field{Name: "audit_ok", Type: arrow.FixedWidthTypes.Boolean}
	AuditRefusal = arrow.Field{Name: "audit_refusal", Type: arrow.BinaryTypes.String, Nullable: true} // only in an export of refused rows
)

// IsAudit reports whether name is one of the columns that sluice appends.
func IsAudit(name string) bool {
	return slices.Contains([]string{AuditPhone.Name, AuditTags.Name, AuditOK.Name, AuditRefusal.Name}, strings.ToLower(name))
}

// The names that a column is recognised by when the configuration does not name it.
var (
	PhoneNames = []string{
		"phone", "phonenumber", "phoneno", "mobile", "mobilenumber", "mobileno", "mobilephone", "cellphone",
		"tel", "telephone", "telephonenumber", "msisdn",
		"手机", "手机号", "手机号码", "电话", "电话号码", "联系电话", "号码", "用户号码", "客户号码",
	}
	ProvinceNames = []string{"province", "省份", "省", "归属省", "所在省"}
	AreaCodeNames = []string{"area_code", "区号", "长途区号"}
)

// Wanted describes a column to look for.
type Wanted struct {
	Role     string   // what messages call it
	Names    []string // any of them will do
	Remedy   string   // what the user should do if it is missing or ambiguous
	Optional bool
}

// Phone wants the column with this name. If name is empty, any of [PhoneNames] or others will do.
func Phone(name string, others ...string) Wanted {
	c := Wanted{Role: "phone", Names: []string{name}, Remedy: "name the right one with --phone-column or phone.column"}
	if name == "" {
		c.Names = slices.Concat(PhoneNames, others)
	}
	return c
}

// Named wants the column that a setting names. If name is empty, it wants none.
func Named(role, name, setting string) Wanted {
	if name == "" {
		return Wanted{Optional: true}
	}
	return Wanted{Role: role, Names: []string{name}, Remedy: "name the right one with " + setting}
}

// Required wants the column with this name.
func Required(name, remedy string) Wanted {
	return Wanted{Role: name, Names: []string{name}, Remedy: remedy}
}

// Matches returns the positions of the columns that have one of the names.
// If there is only one name, and some columns spell it exactly, only they count.
// If none has a name, those count that have it after their table's, as in Hive's t.phone.
func Matches(header []string, names ...string) (found []int) {
	folded := make([]string, len(names))
	for i, name := range names {
		folded[i] = formats.FoldName(name)
	}
	for _, isWanted := range []func(name string) bool{
		func(name string) bool { return len(names) == 1 && names[0] == name },
		func(name string) bool { return slices.Contains(folded, formats.FoldName(name)) },
		func(name string) bool {
			return isQualified(name) && slices.Contains(folded, formats.FoldName(formats.Unqualified(name)))
		},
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

func isQualified(name string) bool { return formats.Unqualified(name) != name }

// Find returns the position of each wanted column, or -1 for an optional one that is missing.
func Find(header []string, wanted ...Wanted) ([]int, error) {
	positions := make([]int, len(wanted))
	for i, c := range wanted {
		found := Matches(header, c.Names...)
		if c.Optional && found != nil && !HasName(c.Names, header[found[0]]) &&
			slices.ContainsFunc(header, func(name string) bool { return name != "" && !isQualified(name) }) {
			found = nil // beside plain names, contract.until is not the until column
		}
		switch {
		case len(found) == 1:
			positions[i] = found[0]
		case len(found) > 1 && header[found[0]] == header[found[1]]:
			return nil, fault.Code("repeated_column", "column", redact.Excerpt(header[found[0]]), "first", found[0]+1, "second", found[1]+1).Refusef("columns %d and %d are both named %q: give one of them another name", found[0]+1, found[1]+1, header[found[0]])
		case len(found) > 1:
			return nil, fault.Code("ambiguous_column", "columns", Excerpts(Select(header, found))).Refusef("both %q and %q could be its %s column: rename one, or %s", header[found[0]], header[found[1]], c.Role, c.Remedy)
		case c.Optional:
			positions[i] = -1
		case len(c.Names) == 1:
			return nil, fault.Code("missing_column", "column", c.Names[0], "columns", Excerpts(header)).Refusef("it has no column %q, only %s: %s", c.Names[0], List(header), c.Remedy)
		default:
			return nil, fault.Code("no_phone_column", "columns", Excerpts(header)).Refusef("it has no %s column that sluice knows by name, only %s: %s", c.Role, List(header), c.Remedy)
		}
	}
	return positions, nil
}

// Present returns the positions from [Find] without the missing ones.
func Present(positions []int) []int {
	return slices.DeleteFunc(slices.Clone(positions), func(position int) bool { return position < 0 })
}

// Excerpts returns the first names, made fit for an error's values.
func Excerpts(names []string) []string {
	const most = 40
	shown := []string{}
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, redact.Excerpt(name))
	}
	return shown
}

// List quotes names for a message.
func List(names []string) string {
	shown := Excerpts(names)
	for i, name := range shown {
		shown[i] = strconv.Quote(name)
	}
	if len(names) > len(shown) {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-len(shown)))
	}
	return strings.Join(shown, ", ")
}

// SameName compares two names, ignoring letter case and spacing.
func SameName(a, b string) bool { return formats.FoldName(a) == formats.FoldName(b) }

// HasName reports whether names has name, ignoring letter case and spacing.
func HasName(names []string, name string) bool {
	folded := formats.FoldName(name)
	return slices.ContainsFunc(names, func(other string) bool { return formats.FoldName(other) == folded })
}

// Names returns the name of each field.
func Names(fields []arrow.Field) (names []string) {
	for _, field := range fields {
		names = append(names, field.Name)
	}
	return names
}

// All returns the positions 0 to count-1.
func All(count int) []int { return table.Positions(nil, -1, count) }

// Select returns the elements at some positions.
func Select[T any](all []T, positions []int) (selected []T) {
	for _, at := range positions {
		selected = append(selected, all[at])
	}
	return selected
}
