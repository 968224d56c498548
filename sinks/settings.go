package sinks

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"sluice/sinks/internal/kafka"
	"sluice/sinks/internal/target"
)

// Settings say where a database is, and how much it can take.
type Settings struct {
	URL           string   `json:"url"                yaml:"url"`
	RowsPerSecond int      `json:"rows_per_second"    yaml:"rows_per_second"` // no cap if zero
	Schedule      []Window `json:"schedule,omitempty" yaml:"schedule"`
	// A load of more than SerialAbove rows joins the serial lane. Up to Workers smaller loads run at once.
	SerialAbove int    `json:"serial_above" yaml:"serial_above"`
	Workers     int    `json:"workers"      yaml:"workers"`
	Health      Health `json:"health"       yaml:"health"`
	// Timeout is how long a database may stay silent before it counts as lost.
	Timeout time.Duration `json:"timeout" yaml:"timeout"`
}

// A Window is a daily period with its own rate cap. From and To are HH:MM, and To may be on the next day.
type Window struct {
	From          string `json:"from"            yaml:"from"`
	To            string `json:"to"              yaml:"to"`
	RowsPerSecond *int   `json:"rows_per_second" yaml:"rows_per_second"`
}

// Health says how a sink spares its database. The zero value probes it, and allows the default slowdown.
type Health struct {
	Off bool `json:"off,omitempty" yaml:"-"`
	// Slowdown is how many times its usual p99 latency the other users' work may take during a load. Zero means 3.
	Slowdown float64 `json:"slowdown,omitempty" yaml:"slowdown"`
	// Query returns one number. While that is above Max, nothing is loaded. It replaces the probe, unless Slowdown is set.
	Query string   `json:"query,omitempty" yaml:"query"`
	Max   *float64 `json:"max,omitempty"   yaml:"max"`
}

// DefaultSettings returns the defaults, without a URL.
func DefaultSettings() Settings {
	return Settings{SerialAbove: 500_000, Workers: 4, Timeout: 30 * time.Second}
}

// Validate reports the first setting that is wrong.
func (s Settings) Validate() error {
	switch {
	case s.URL == "":
		return errors.New("it has no url: give one that starts with sqlite:, kafka:, file:, oracle:// or postgres://")
	case s.RowsPerSecond < 0, s.SerialAbove < 0:
		return errors.New("rows_per_second and serial_above cannot be negative")
	case s.Workers < 1 || s.Workers > 64:
		return fmt.Errorf("workers is %d: it must be from 1 to 64", s.Workers)
	case s.Timeout < 100*time.Millisecond:
		return fmt.Errorf("timeout is %v: it must be at least 100ms", s.Timeout)
	case (s.Health.Query == "") != (s.Health.Max == nil):
		return errors.New("health needs both query and max, or neither")
	case s.Health.Slowdown != 0 && !(s.Health.Slowdown >= leastSlowdown && s.Health.Slowdown <= mostSlowdown):
		return fmt.Errorf("health.slowdown is %v: it must be from %v to %v, as it multiplies the usual latency", s.Health.Slowdown, leastSlowdown, mostSlowdown)
	}
	for _, w := range s.Schedule {
		from, fromErr := minuteOf(w.From)
		to, toErr := minuteOf(w.To)
		if cmp.Or(fromErr, toErr) != nil || from == to || w.RowsPerSecond == nil || *w.RowsPerSecond < 0 {
			return errors.New(`each entry of schedule needs two different times and a rate, as in {from: "22:00", to: "06:00", rows_per_second: 200000}`)
		}
	}
	a, err := ParseAddress(s.URL)
	if err == nil && !a.IsDatabase() && s.Health.Query != "" {
		return errors.New("health.query works only with a database: leave out health, and set rows_per_second")
	}
	if err == nil && s.Health.Slowdown != 0 && a.dialect.Traits().Probe == "" {
		return errors.New("health.slowdown works only with Oracle and PostgreSQL: leave it out, and set rows_per_second")
	}
	return err
}

const leastSlowdown, mostSlowdown = 1.1, 100

func minuteOf(clock string) (int, error) {
	t, err := time.Parse("15:04", strings.Replace(clock, "24:00", "00:00", 1))
	return 60*t.Hour() + t.Minute(), err
}

// rateAt returns the cap of the first window that contains now, or else the general cap.
func (s Settings) rateAt(now time.Time) int {
	minute := 60*now.Hour() + now.Minute()
	for _, w := range s.Schedule {
		from, _ := minuteOf(w.From)
		to, _ := minuteOf(w.To)
		if day := 24 * 60; (minute-from+day)%day < (to-from+day)%day {
			return *w.RowsPerSecond
		}
	}
	return s.RowsPerSecond
}

// A Table is where a load's rows go.
type Table struct {
	Name string `json:"table"` // it may start with a schema and a dot
	// Create lets the table, its ledger and its view be created if they are absent.
	Create      bool    `json:"create"`
	Partitioned bool    `json:"partitioned,omitempty"`
	Publish     Publish `json:"publish,omitzero"`
	// Types and Subpartitions apply only when the table is created. Types may be nil.
	Types         *Types        `json:"types,omitempty"`
	Subpartitions Subpartitions `json:"subpartitions,omitzero"`
}

// Subpartitions divides each load's partition in Oracle by a hash of one column, which is audit_row by default.
type Subpartitions struct {
	By    string `json:"by,omitempty"    yaml:"by"`
	Count int    `json:"count,omitempty" yaml:"count"`
}

const maxSubpartitions = 1024

// Publish makes Oracle move staged rows by a direct-path insert. The zero value exchanges the partition instead.
type Publish struct {
	Parallel  int  `json:"parallel,omitempty"  yaml:"parallel"`
	NoLogging bool `json:"nologging,omitempty" yaml:"nologging"`
}

// Validate reports the first setting that the target at a does not support.
func (t Table) Validate(a Address) error {
	traits, name := a.dialect.Traits(), t.name(a.dialect)
	switch {
	case traits.Log && (t.Partitioned || t.Publish != Publish{} || t.Name == kafka.LedgerTopic):
		return fmt.Errorf("a topic takes neither partitioned nor publish, and cannot be %s", kafka.LedgerTopic)
	case a.IsFolder() && (t.Partitioned || t.Publish != Publish{}):
		return errors.New("a folder takes neither partitioned nor publish: see split_by under files")
	case t.Subpartitions != Subpartitions{} && (!t.Partitioned || traits.SubpartitionBy == ""):
		return errors.New("subpartitions is for a partitioned table in Oracle: leave it out")
	case t.Subpartitions != Subpartitions{} && (t.Subpartitions.Count < 2 || t.Subpartitions.Count > maxSubpartitions):
		return fmt.Errorf("subpartitions.count must be from 2 to %d, and is best a power of two", maxSubpartitions)
	case strings.EqualFold(t.Subpartitions.By, target.OKColumn), strings.EqualFold(t.Subpartitions.By, target.TagsColumn):
		return fmt.Errorf("an opt-out changes %s, and Oracle would not move its row: choose another column for subpartitions.by", t.Subpartitions.By)
	case !a.IsDatabase() && t.Types != nil:
		return errors.New("types is for a table in a database: leave it out")
	case !a.IsDatabase():
		_, err := a.dialect.Spell(t.Name)
		return err
	case name.Table == "" || name.Schema == "" && name.Table != t.Name:
		return errors.New("the table has no name: give one as TABLE or SCHEMA.TABLE")
	case strings.EqualFold(name.Table, ledgerName):
		return fmt.Errorf("%s is the name of sluice's ledger: choose another table", ledgerName)
	case t.Partitioned && traits.PartitionBy == "":
		return fmt.Errorf("%s has no partitions: leave out partitioned, as the view %s%s shows whole batches anyway", traits.Name, name.Table, viewSuffix)
	case t.Publish != Publish{} && (!t.Partitioned || !traits.DirectPath):
		return errors.New("publish is for a partitioned table in Oracle: leave it out")
	case t.Publish.Parallel < 0:
		return errors.New("publish.parallel cannot be negative")
	}
	for _, part := range slices.DeleteFunc([]string{name.Schema, name.Table + viewSuffix}, func(s string) bool { return s == "" }) {
		if _, err := spell(a.dialect, part); err != nil {
			return fmt.Errorf("%w: choose another table", err)
		}
	}
	return t.Types.validate()
}

func (t Table) name(d target.Dialect) target.Name {
	if schema, table, found := strings.Cut(t.Name, "."); found && !d.Traits().Embedded && !d.Traits().Log {
		return target.Name{Schema: schema, Table: table}
	}
	return target.Name{Table: t.Name}
}

func (t Table) layout() target.Layout {
	layout := target.Layout{Partitioned: t.Partitioned, Parallel: t.Publish.Parallel, NoLogging: t.Publish.NoLogging}
	if layout.NoLogging {
		layout.Parallel = max(layout.Parallel, 1)
	}
	return layout
}

func spell(d target.Dialect, name string) (string, error) {
	spelt, err := d.Spell(name)
	if name == "" || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		err = errors.New("it is empty, or has a control character")
	}
	if err != nil {
		return "", fmt.Errorf("the name %q cannot be used, as %w", name, err)
	}
	return spelt, nil
}
