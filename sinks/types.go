package sinks

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"sluice/sinks/internal/target"
)

// Types gives the SQL types of some columns of a new table, by the columns' names in any letter case.
// A type may be spelt as in Oracle or in PostgreSQL. Each database gets its own spelling.
type Types map[string]string

// ownSizes are the lengths of the audit's text columns. audit_phone has room for a hash.
var ownSizes = map[string]int{target.PhoneColumn: 64, target.TagsColumn: 500, "audit_channel": 40}

var (
	textType    = target.Type{Kind: target.Text}
	decimalType = target.Type{Kind: target.Decimal, Precision: 38}

	typeNames = map[string]target.Type{
		"text": textType, "varchar": textType, "varchar2": textType, "character varying": textType,
		"nvarchar2": {Kind: target.Text, National: true, MaxChars: maxNational},
		"integer":   {Kind: target.Integer, Bits: 32}, "int": {Kind: target.Integer, Bits: 32}, "bigint": {Kind: target.Integer, Bits: 64},
		"decimal": decimalType, "numeric": decimalType, "number": decimalType,
		"real": {Kind: target.Float, Bits: 32}, "binary_float": {Kind: target.Float, Bits: 32},
		"double precision": {Kind: target.Float, Bits: 64}, "binary_double": {Kind: target.Float, Bits: 64},
		"boolean": {Kind: target.Boolean}, "date": {Kind: target.Date}, "timestamp": {Kind: target.Timestamp, Scale: 6},
		"timestamptz": {Kind: target.Instant, Scale: 6}, "timestamp with time zone": {Kind: target.Instant, Scale: 6},
	}
	typeSyntax = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([a-z0-9_ ]+?) ?(?:\( ?(\d{1,5})(?: char| ?, ?(\d{1,2}))? ?\) ?(with time zone)?)?$`)
	})
)

// The longest text that Oracle can declare.
const (
	maxChars    = 4000
	maxNational = 2000
)

func parseType(text string) (target.Type, error) {
	parts := typeSyntax().FindStringSubmatch(strings.Join(strings.Fields(strings.ToLower(text)), " "))
	if parts == nil {
		parts = make([]string, 5)
	}
	t, known := typeNames[strings.TrimSpace(parts[1]+" "+parts[4])]
	size, _ := strconv.Atoi(parts[2])
	scale, _ := strconv.Atoi(parts[3])
	switch sized, scaled := parts[2] != "", parts[3] != ""; {
	case known && !sized && t.Kind != target.Decimal:
	case t.Kind == target.Text && !scaled && size >= 1 && size <= cmp.Or(t.MaxChars, maxChars):
		t.MaxChars = size
	case t.Kind == target.Decimal && size >= 1 && size <= t.Precision && scale <= size:
		t.Precision, t.Scale = size, scale
	case t.Kind >= target.Timestamp && !scaled && size <= 9:
		t.Scale = size
	default:
		return t, fmt.Errorf("%q is not a type that sluice can create: use varchar(N) with up to %d characters, nvarchar2(N) with up to %d, "+
			"integer, bigint, decimal(P, S) with up to 38 digits, real, double precision, boolean, date, timestamp or timestamptz", text, maxChars, maxNational)
	}
	return t, nil
}

func (t *Types) names() []string {
	if t == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(*t))
}

func (t *Types) validate() error {
	names := t.names()
	for i, name := range names {
		if IsLoadColumn(name) || strings.EqualFold(name, target.OKColumn) {
			return fmt.Errorf("types cannot change %s, which sluice depends on: leave it out", name)
		} else if slices.ContainsFunc(names[:i], func(other string) bool { return strings.EqualFold(name, other) }) {
			return fmt.Errorf("types has two spellings of %q: keep one", name)
		}
		if _, err := parseType((*t)[name]); err != nil {
			return fmt.Errorf("types, for %s: %w", name, err)
		}
	}
	return nil
}

// of returns the type that a batch's column gets in a new table.
func (t *Types) of(c Column) (target.Type, error) {
	for _, name := range t.names() {
		if strings.EqualFold(name, c.Name) {
			return parseType((*t)[name])
		}
	}
	if size := ownSizes[c.Name]; size > 0 && c.Type.Kind == target.Text {
		c.Type.MaxChars = size
	}
	return c.Type, nil
}
