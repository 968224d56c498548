package sinks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/sinks/internal/target"
)

// A typeCase is a value in Arrow's JSON, and as a literal of each database. An empty one is PostgreSQL's.
type typeCase struct {
	kind                            arrow.DataType
	value, postgres, sqlite, oracle string
}

func typeCases() []typeCase {
	text, double, wide := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Float64, &arrow.Decimal128Type{Precision: 38, Scale: 10}
	micros := &arrow.TimestampType{Unit: arrow.Microsecond}
	return []typeCase{
		{text, `" 007\t𠮷😀 "`, "' 007\t𠮷😀 '", "", ""},
		{arrow.PrimitiveTypes.Int32, "-2147483648", "-2147483648", "", ""},
		{arrow.PrimitiveTypes.Int64, "9223372036854775807", "9223372036854775807", "", ""},
		{arrow.PrimitiveTypes.Uint64, `"18446744073709551615"`, "'18446744073709551615'", "", ""},
		{arrow.PrimitiveTypes.Float32, "0.1", "0.1::real", "0.10000000149011612", "TO_BINARY_FLOAT('0.1')"},
		{double, "0.30000000000000004", "0.30000000000000004", "", "TO_BINARY_DOUBLE('0.30000000000000004')"},
		{double, "1.5e300", "1.5e300", "", "TO_BINARY_DOUBLE('1.5E300')"},
		{double, `"NaN"`, "'NaN'", "", "TO_BINARY_DOUBLE('NaN')"},
		{double, `"-Inf"`, "'-Infinity'", "-9e999", "TO_BINARY_DOUBLE('-INF')"},
		{wide, `"-1234567890123456789012345678.0123456789"`, "'-1234567890123456789012345678.0123456789'", "", ""},
		{&arrow.Decimal128Type{Precision: 5, Scale: 2}, `"0.05"`, "'0.05'", "", ""},
		{arrow.FixedWidthTypes.Boolean, "false", "false", "0", "0"},
		{arrow.BinaryTypes.Binary, `"AP8n"`, `'\x00ff27'`, "x'00ff27'", "HEXTORAW('00FF27')"},
		{arrow.FixedWidthTypes.Date32, `"1969-12-31"`, "DATE '1969-12-31'", "'1969-12-31'", ""},
		{micros, `"9999-12-31 23:59:59.999999"`, "TIMESTAMP '9999-12-31 23:59:59.999999'", "'9999-12-31 23:59:59.999999'", ""},
		{micros, `"1969-12-31 23:59:59.5"`, "TIMESTAMP '1969-12-31 23:59:59.5'", "'1969-12-31 23:59:59.5'", ""},
		{&arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: "UTC"}, `"2026-03-29 01:30:00.125"`,
			"'2026-03-29 09:30:00.125+08'", "'2026-03-29 01:30:00.125Z'", "TIMESTAMP '2026-03-29 09:30:00.125 +08:00'"},
	}
}

func (s *site) literal(c typeCase) string {
	if s.isOracle() {
		return cmp.Or(c.oracle, c.postgres)
	} else if s.kind == onSQLite {
		return cmp.Or(c.sqlite, c.postgres)
	}
	return c.postgres
}

func TestEveryTypeArrivesExactly(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		cases := typeCases()
		if s.kind == onOracle && s.sql("SELECT value FROM nls_database_parameters WHERE parameter = 'NLS_CHARACTERSET'") != "AL32UTF8" {
			cases = cases[1:]
		}
		var columns []column
		for i, c := range cases {
			columns = append(columns, column{fmt.Sprint("c", i), c.kind, "[null," + c.value + ",null]"})
		}
		if p := s.load(s.newLoad(columns...)); p.Loaded != 3 {
			s.Fatalf("%+v", p)
		}
		for i, c := range cases {
			s.want(fmt.Sprintf("SELECT audit_row FROM {t} WHERE c%d = %s", i, s.literal(c)), 2)
			s.want(fmt.Sprintf("SELECT COUNT(c%d) FROM {t}", i), 1)
		}
	})
}

func TestTextFillsTypedColumnsOrIsRefused(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		declare := s.direct.dialect.Declare
		s.createTable(fmt.Sprintf("n {int}, day %s, seen %s", declare(target.Type{Kind: target.Date}), declare(target.Type{Kind: target.Instant, Scale: 6})))
		text := arrow.BinaryTypes.String
		l := s.newLoad(column{"n", text, `[" 42", "", "4.5", "1", "1"]`}, column{"day", text, `["2026/6/30", "", "", "30/06/2026", ""]`},
			column{"seen", text, `["2026-03-29 09:30:00.125", "", "", "", "2026-06-30 25:00"]`})
		l.Zone = time.FixedZone("", 8*60*60)
		if s.load(l); !slices.Equal(refusedRows(l), []int64{3, 4, 5}) {
			s.Errorf("%v", l.Journal)
		}
		day := typeCase{postgres: "DATE '2026-06-30'", sqlite: "'2026-06-30'"}
		s.want("SELECT n FROM {t} WHERE day = "+s.literal(day)+" AND seen = "+s.literal(typeCases()[len(typeCases())-1]), 42)
		s.want("SELECT audit_row FROM {t} WHERE n IS NULL AND day IS NULL", 2)
	})
}

func TestPostgreSQLsOwnTypesTakeText(t *testing.T) {
	t.Parallel()
	on(t, []string{onPostgres}, func(s *site) {
		s.createTable("id uuid, doc jsonb, at time, n smallint, amount numeric(4, 2), code char(2), serial bigint GENERATED ALWAYS AS IDENTITY")
		const id = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
		good := map[string]string{"id": id, "doc": `{"a": 12345678901234567890}`, "at": "09:30:00", "n": "-7", "amount": "12.50", "code": "广东"}
		bad := []string{"id", "x", "doc", "{", "at", "noon", "n", "40000", "amount", "1.005", "code", "ab "}
		var columns []column
		for pair := range slices.Chunk(bad, 2) {
			own := len(columns) + 2
			columns = append(columns, textColumn(pair[0], 7, func(row int) string {
				if row == own {
					return fmt.Sprintf("%q", pair[1])
				}
				return fmt.Sprintf("%q", good[pair[0]])
			}))
		}
		s.load(s.newLoad(columns...))
		s.want("SELECT id, doc, at, n, amount, code FROM {t}", strings.Join([]string{id, good["doc"], "09:30:00 -7 12.50 广东"}, " "))
	})
}

func TestTypesGiveANewTableItsColumns(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		s.table.Types = &Types{"CODE": "VARCHAR2(4 CHAR)", "amount": "number(6, 2)", "day": "date"}
		text := arrow.BinaryTypes.String
		l := s.newLoad(ids(3), column{"code", text, `["广东", "010", "12345"]`}, column{"amount", text, `["1.5", "", "3"]`},
			column{"day", text, `["2026/6/30", "tomorrow", ""]`}, column{"audit_phone", text, `["+8613800138000", null, null]`})
		want := []int64{2, 3}
		if s.kind == onSQLite { // which has no lengths
			want = want[:1]
		}
		if s.load(l); !slices.Equal(refusedRows(l), want) {
			s.Errorf("%v", l.Journal)
		}
		if ddl := must(DDL(l))[1]; s.isOracle() && !strings.Contains(ddl, `"CODE" VARCHAR2(4 CHAR),
  "AMOUNT" NUMBER(6, 2),
  "DAY" DATE,
  "AUDIT_PHONE" VARCHAR2(64 CHAR),`) {
			s.Error(ddl)
		}
		s.newTable()
		s.table.Types = &Types{"idd": "varchar(9)"}
		wantError(s, Preflight(s.Context(), s.settings, s.newLoad(ids(1)), true), `names the column "idd"`)
		s.table.Types = &Types{"n": "date"}
		wantError(s, Preflight(s.Context(), s.settings, s.newLoad(column{"n", arrow.PrimitiveTypes.Int64, "[1]"}), true), "not the same kind")
	})
}

func TestTypesAreReadAsPeopleSpellThem(t *testing.T) {
	t.Parallel()
	oracle := must(ParseAddress("oracle://u@h/s"))
	for text, want := range map[string]string{
		"varchar(32)": "VARCHAR2(32 CHAR)", " Character  Varying ( 5 ) ": "VARCHAR2(5 CHAR)", "text": "VARCHAR2(4000 BYTE)", "NVARCHAR2(50)": "NVARCHAR2(50)",
		"NUMBER(10)": "NUMBER(10, 0)", "decimal(12,2)": "NUMBER(12, 2)", "bigint": "NUMBER(19)", "double precision": "BINARY_DOUBLE",
		"timestamp(0)": "TIMESTAMP(0)", "TIMESTAMP(3) WITH TIME ZONE": "TIMESTAMP(3) WITH TIME ZONE", "timestamptz": "TIMESTAMP(6) WITH TIME ZONE",
		"": "", "number": "", "varchar(0)": "", "varchar(4001)": "", "nvarchar2(2001)": "", "varchar2(9 byte)": "", "decimal(2,3)": "", "date(3)": "", "int, x int": "",
		"varchar(9) not null": "", "varchar(9) with time zone": "",
	} {
		err := Table{Name: "t", Types: &Types{"c": text}}.Validate(oracle)
		if kind, _ := parseType(text); (err != nil) != (want == "") || err == nil && oracle.dialect.Declare(kind) != want {
			t.Errorf("%q gave %s and %v, want %q", text, oracle.dialect.Declare(kind), err, want)
		}
	}
	for want, table := range map[string]Table{
		"cannot change audit_row": {Types: &Types{"audit_row": "int"}},
		"two spellings":           {Types: &Types{"a": "int", "A": "int"}},
		"partitioned table":       {Subpartitions: Subpartitions{Count: 4}},
		"from 2 to":               {Partitioned: true, Subpartitions: Subpartitions{By: "id"}},
		"would not move":          {Partitioned: true, Subpartitions: Subpartitions{By: "audit_ok", Count: 2}},
	} {
		table.Name = "t"
		wantError(t, table.Validate(oracle), want)
	}
}
