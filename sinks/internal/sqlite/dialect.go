package sqlite

import (
	"errors"
	"strings"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"sluice/sinks/internal/target"
)

// Scheme starts a URL, and the file's path follows it.
const Scheme = "sqlite:"

// Path returns the file that a URL names.
func Path(url string) string { return strings.TrimPrefix(strings.TrimPrefix(url, Scheme), "//") }

// Dialect implements [target.Dialect].
type Dialect struct{}

// Traits implements [target.Dialect].
func (Dialect) Traits() target.Traits {
	return target.Traits{
		Name: "SQLite", Bind: "?%d", True: "1", False: "0", DayText: "substr(%s, 1, 10)", UTCText: "datetime(%s)", Limit: " LIMIT %d",
		Scrub: "PRAGMA wal_checkpoint(TRUNCATE)", Embedded: true, CaseBlind: true,
	}
}

// Identify implements [target.Dialect].
func (Dialect) Identify(url string) (string, error) {
	if Path(url) == "" {
		return "", errors.New("it names no file: write it as sqlite:FILE")
	}
	return Scheme + Path(url), nil
}

// Classify uses the primary result code.
func (Dialect) Classify(err error) target.Class {
	var failure *sqlite.Error
	if !errors.As(err, &failure) {
		return target.Fatal
	}
	switch failure.Code() & 0xff {
	case codes.SQLITE_CONSTRAINT, codes.SQLITE_TOOBIG, codes.SQLITE_MISMATCH:
		return target.Refused
	case codes.SQLITE_BUSY, codes.SQLITE_LOCKED, codes.SQLITE_FULL, codes.SQLITE_IOERR, codes.SQLITE_INTERRUPT, codes.SQLITE_PROTOCOL:
		return target.Transient
	}
	return target.Fatal
}

// Spell implements [target.Dialect].
func (Dialect) Spell(name string) (string, error) { return name, nil }

// Declare keeps a decimal as text, since a NUMERIC column would make it a float.
func (Dialect) Declare(t target.Type) string {
	return map[target.Kind]string{
		target.Text: "TEXT", target.Binary: "BLOB", target.Decimal: "TEXT", target.Integer: "INTEGER", target.Boolean: "BOOLEAN",
		target.Float: "REAL", target.Date: "DATE", target.Timestamp: "TIMESTAMP", target.Instant: "TIMESTAMPTZ",
	}[t.Kind]
}

// typeOf first looks for names of booleans and times, and then follows SQLite's rules of affinity.
func typeOf(declared string) target.Type {
	has := func(part string) bool { return strings.Contains(strings.ToUpper(declared), part) }
	switch {
	case has("BOOL"):
		return target.Type{Kind: target.Boolean}
	case has("TIMESTAMPTZ"), has("WITH TIME ZONE"):
		return target.Type{Kind: target.Instant, Scale: 9}
	case has("TIMESTAMP"), has("DATETIME"):
		return target.Type{Kind: target.Timestamp, Scale: 9}
	case has("DATE"):
		return target.Type{Kind: target.Date}
	case has("INT"):
		return target.Type{Kind: target.Integer, Bits: 64}
	case has("CHAR"), has("CLOB"), has("TEXT"), has("TIME"):
		return target.Type{Kind: target.Text}
	case has("BLOB"):
		return target.Type{Kind: target.Binary}
	case declared == "", has("ANY"):
		return target.Type{Kind: target.Any}
	}
	return target.Type{Kind: target.Float, Bits: 64}
}

// Literal implements [target.Dialect].
func (Dialect) Literal(text string) string { return target.Literal(text) }

// Grants returns nothing, because SQLite has only the file's permissions.
func (Dialect) Grants(string, target.Name, target.Name, target.Name, target.Layout) []string {
	return nil
}
