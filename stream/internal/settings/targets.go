package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/rules"
	"sluice/sinks"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/naming"
	"sluice/stream/internal/output"
	"sluice/stream/internal/shape"
)

// A Target is a table, a topic or a folder that gets a profile's batches.
type Target struct {
	Sink  string `json:"sink"           yaml:"sink"`
	Table string `json:"table"          yaml:"table"`
	// When, if set, limits the target to the rows that match it.
	When *rules.When `json:"when,omitempty" yaml:"when"`
	// Topic is another name for Table in the configuration.
	Topic string `json:"-" yaml:"topic"`
	Rows  string `json:"rows,omitempty" yaml:"rows"` // ok if empty
	// Create is true if nil.
	Create      *bool         `json:"create,omitempty"      yaml:"create"`
	Partitioned bool          `json:"partitioned,omitempty" yaml:"partitioned"`
	Publish     sinks.Publish `json:"publish,omitzero"      yaml:"publish"`
	// Types and Subpartitions apply when the table is created.
	Types         *sinks.Types        `json:"types,omitempty"        yaml:"types"`
	Subpartitions sinks.Subpartitions `json:"subpartitions,omitzero" yaml:"subpartitions"`
	// If KeepDays is set, each load removes the batches that are dated more than that many days ago.
	KeepDays int          `json:"keep_days,omitempty" yaml:"keep_days"`
	Shape    *shape.Shape `json:"shape,omitempty"     yaml:"shape"`
	// Files is only for a file: sink.
	Files *shape.FileLayout `json:"files,omitempty" yaml:"files"`
}

// Title names a target in messages.
func Title(t Target) string { return "table " + t.Table + " of " + t.Sink }

// A Route is a target with its sink's address and settings.
type Route struct {
	Target
	SinkSettings sinks.Settings
	Address      sinks.Address
	// Direct means that the user gave the address, and it is not a configured sink's.
	Direct bool
}

func (r Route) String() string { return Title(r.Target) }

// SinkTable describes the table to package sinks.
func (r Route) SinkTable() sinks.Table {
	return sinks.Table{
		Name: r.Table, Create: r.Create == nil || *r.Create, Partitioned: r.Partitioned, Publish: r.Publish, Types: r.Types, Subpartitions: r.Subpartitions,
	}
}

// SameTable reports whether the route leads to this table of this database.
func (r Route) SameTable(database, name string) bool {
	return r.Address.Database() == database && strings.EqualFold(r.Table, name)
}

// indexIn returns the position of the route that leads to the same table as r, or -1.
func (r Route) indexIn(routes []Route) int {
	return slices.IndexFunc(routes, func(other Route) bool { return other.SameTable(r.Address.Database(), r.Table) })
}

// IsURL tells a sink's URL from its name.
func IsURL(sink string) bool { return strings.Contains(sink, ":") }

func (s Settings) sinkNames() []string { return slices.Sorted(maps.Keys(s.Sinks)) }

// FindSink returns a route without a table, for a sink's name or a URL.
// A URL of a configured database shares that sink's name and limits.
func FindSink(s Settings, sink string) (Route, error) {
	r, err := findSink(s, sink)
	if err == nil && s.Clustered && r.Address.IsDatabase() && r.Address.File() != "" {
		err = fault.Usagef("sink %s is a SQLite file, which only one machine can use safely, and in a cluster any node may load it: use PostgreSQL or Oracle", r.Sink)
	}
	return r, err
}

func findSink(s Settings, sink string) (r Route, err error) {
	if !IsURL(sink) {
		own, found := s.Sinks[sink]
		if !found {
			return r, fault.Usagef("there is no sink %q: give a URL, or one of those under sinks in the configuration (%s)", sink, cmp.Or(strings.Join(s.sinkNames(), ", "), "none"))
		}
		r.Sink, r.SinkSettings = sink, own
		r.Address, err = sinks.ParseAddress(own.URL)
		return r, err
	}
	if r.Address, err = sinks.ParseAddress(sink); err != nil {
		return r, fault.Usagef("%v", err)
	}
	r.Sink, r.SinkSettings, r.Direct = r.Address.Database(), sinks.DefaultSettings(), true
	for _, name := range slices.Backward(s.sinkNames()) {
		if other, _ := sinks.ParseAddress(s.Sinks[name].URL); other.Database() == r.Address.Database() {
			r.Sink, r.SinkSettings = name, s.Sinks[name]
		}
	}
	return r, nil
}

func (s Settings) route(t Target) (Route, error) {
	r, err := FindSink(s, t.Sink)
	if err != nil {
		return r, err
	}
	t.Sink, t.Rows = r.Sink, cmp.Or(t.Rows, output.RowsOK)
	r.Target = t
	switch {
	case output.CheckRows(t.Rows) != nil:
		err = fmt.Errorf("rows is %q: it must be %s", t.Rows, output.Choices)
	case t.KeepDays < 0:
		err = errors.New("keep_days cannot be negative")
	case t.KeepDays > 0 && r.Address.IsKafka():
		err = errors.New("keep_days is for tables: set the topic's retention in Kafka")
	default:
		err = cmp.Or(t.When.Validate(), r.SinkTable().Validate(r.Address), r.validateFiles(), shape.ValidateForTarget(t.Shape, r.Address.IsFolder(), t.Rows))
	}
	if err != nil {
		return r, fault.Usagef("%v: %v", r, err)
	}
	return r, nil
}

func (r Route) validateFiles() error {
	if r.Address.IsFolder() {
		return shape.ValidateLayout(r.Files, r.Table)
	} else if r.Files != nil {
		return errors.New("files is for a file: sink: leave it out")
	}
	return nil
}

// Routes returns the routes to a profile's targets. If a sink or a table is given, it returns
// only those that match, or else a route to that table. rows then overrides their choice of rows.
func Routes(s Settings, p Profile, sink, tableName, rows string) (routes []Route, err error) {
	targets := p.Deliver
	if sink != "" || tableName != "" {
		if targets, err = s.chooseTargets(p, sink, tableName, rows); err != nil {
			return nil, err
		}
	}
	for _, t := range targets {
		r, err := s.route(t)
		if err != nil {
			return nil, err
		}
		if r.indexIn(routes) >= 0 {
			return nil, fault.Usagef("%v is a target twice: list it once, with rows: all if it gets all rows", r)
		}
		routes = append(routes, r)
	}
	return routes, nil
}

func (s Settings) chooseTargets(p Profile, sink, tableName, rows string) (chosen []Target, err error) {
	if sink == "" && len(s.Sinks) != 1 {
		return nil, fault.Usagef("--table needs --sink: give a URL such as sqlite:survey.db, or the name of a configured sink")
	} else if sink == "" {
		sink = s.sinkNames()[0]
	}
	named, err := FindSink(s, sink)
	if err != nil {
		return nil, err
	}
	for _, t := range p.Deliver {
		if t.Sink == named.Sink && (tableName == "" || strings.EqualFold(t.Table, tableName)) {
			t.Sink, t.Rows = sink, cmp.Or(rows, t.Rows)
			chosen = append(chosen, t)
		}
	}
	switch {
	case chosen != nil:
		return chosen, nil
	case tableName == "":
		return nil, fault.Usagef("--sink needs --table: name the table, which is created if it is absent")
	}
	return []Target{{Sink: sink, Table: tableName, Rows: rows}}, nil
}

// AllRoutes is [Routes] for one profile or, if that is empty, for all. It returns each table once, with the name of its profile.
// If no target matches, it returns each sink without a table.
func AllRoutes(s Settings, profile, sink, tableName string) (routes []Route, profiles []string, err error) {
	names := s.ProfileNames()
	if profile != "" {
		names = []string{profile}
	}
	for _, name := range names {
		_, p, err := s.Profile(name)
		if err != nil {
			return nil, nil, err
		}
		own, err := Routes(s, p, sink, tableName, "")
		if err != nil && tableName != "" {
			return nil, nil, err
		}
		for _, r := range own {
			configured := slices.ContainsFunc(p.Deliver, func(t Target) bool { return t.Sink == r.Sink && t.Table == r.Table })
			if at := r.indexIn(routes); at < 0 {
				routes, profiles = append(routes, r), append(profiles, name)
			} else if configured {
				routes[at], profiles[at] = r, name
			}
		}
	}
	if routes != nil {
		return routes, profiles, nil
	}
	bare := s.sinkNames()
	if sink != "" {
		bare = []string{sink}
	} else if len(bare) == 0 {
		return nil, nil, fault.Usagef("no sink is configured: add one under sinks, or pass --sink URL --table NAME")
	}
	for _, name := range bare {
		r, err := FindSink(s, name)
		if err != nil {
			return nil, nil, err
		}
		routes = append(routes, r)
	}
	return routes, make([]string, len(routes)), nil
}

func (s Settings) validateSinks() error {
	for _, name := range s.sinkNames() {
		if IsURL(name) {
			return fault.Usagef("a sink's name has a colon: give it a short name, and put the URL under url")
		}
		if err := cmp.Or(naming.CheckName(name), s.Sinks[name].Validate()); err != nil {
			return fault.Usagef("sink %s: %v", name, err)
		}
		if _, err := FindSink(s, name); err != nil {
			return err
		}
	}
	if _, err := sinks.ParseAddress(s.Login); IsURL(s.Login) && err != nil {
		return fault.Usagef("--sink: %v", err)
	}
	return nil
}

func (s Settings) validateTargets(p Profile) error {
	if slices.ContainsFunc(p.Deliver, func(t Target) bool { return t.Sink == "" || IsURL(t.Sink) }) {
		return errors.New("each entry of deliver needs the name of a sink: put the URL under sinks, and name it here")
	}
	for _, t := range p.Deliver {
		if err := p.Split.CheckWhen(t.When); err != nil {
			return fmt.Errorf("%s: %w", Title(t), err)
		}
	}
	_, err := Routes(s, p, "", "", "")
	return err
}
