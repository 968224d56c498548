package stream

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
)

// A Target is a table that gets a profile's batches.
type Target struct {
	Sink  string `json:"sink"           yaml:"sink"`
	Table string `json:"table"          yaml:"table"`
	// When, if it is not nil, leaves out the rows that it does not pick.
	When *rules.When `json:"when,omitempty" yaml:"when"`
	// Topic is the configuration's other word for Table.
	Topic string `json:"-" yaml:"topic"`
	Rows  string `json:"rows,omitempty" yaml:"rows"` // [RowsOK] if empty
	// Create is true if nil.
	Create      *bool         `json:"create,omitempty"      yaml:"create"`
	Partitioned bool          `json:"partitioned,omitempty" yaml:"partitioned"`
	Publish     sinks.Publish `json:"publish,omitzero"      yaml:"publish"`
	// KeepDays, unless it is zero, has each load remove the batches whose date is more days ago than that.
	KeepDays int `json:"keep_days,omitempty" yaml:"keep_days"`
	// Either may be nil. Files is for a file: sink.
	Shape *Shape      `json:"shape,omitempty" yaml:"shape"`
	Files *FileLayout `json:"files,omitempty" yaml:"files"`
}

func (t Target) table() sinks.Table {
	return sinks.Table{Name: t.Table, Create: t.Create == nil || *t.Create, Partitioned: t.Partitioned, Publish: t.Publish}
}

// title is for messages.
func (t Target) title() string { return "table " + t.Table + " of " + t.Sink }

// A route is a target with the way to it.
type route struct {
	Target
	settings sinks.Settings
	address  sinks.Address
	// direct means that the address is a user's own, and not the configured sink's.
	direct bool
}

func (r route) String() string { return r.title() }

func (r route) sameTable(database, table string) bool {
	return r.address.Database() == database && strings.EqualFold(r.Table, table)
}

// IsURL tells a sink's URL from its name.
func IsURL(sink string) bool { return strings.Contains(sink, ":") }

func (s Settings) sinkNames() []string { return slices.Sorted(maps.Keys(s.Sinks)) }

// findSink takes a name or a URL. A URL of a configured database shares that sink's name and limits.
func (s Settings) findSink(sink string) (r route, err error) {
	if !IsURL(sink) {
		settings, found := s.Sinks[sink]
		if !found {
			return r, fault.Usagef("there is no sink %q: give a URL, or one of those under sinks in the configuration (%s)", sink, cmp.Or(strings.Join(s.sinkNames(), ", "), "none"))
		}
		r.Sink, r.settings = sink, settings
		r.address, err = sinks.ParseAddress(settings.URL)
		return r, err
	}
	if r.address, err = sinks.ParseAddress(sink); err != nil {
		return r, fault.Usagef("%v", err)
	}
	r.Sink, r.settings, r.direct = r.address.Database(), sinks.DefaultSettings(), true
	for _, name := range slices.Backward(s.sinkNames()) {
		if other, _ := sinks.ParseAddress(s.Sinks[name].URL); other.Database() == r.address.Database() {
			r.Sink, r.settings = name, s.Sinks[name]
		}
	}
	return r, nil
}

func (s Settings) route(t Target) (route, error) {
	r, err := s.findSink(t.Sink)
	if err != nil {
		return r, err
	}
	t.Sink, t.Rows = r.Sink, cmp.Or(t.Rows, RowsOK)
	r.Target = t
	switch {
	case output.CheckRows(t.Rows) != nil:
		err = fmt.Errorf("rows is %q: it must be %s, %s or %s", t.Rows, RowsOK, RowsAll, RowsFailed)
	case t.KeepDays < 0:
		err = errors.New("keep_days cannot be negative")
	case t.KeepDays > 0 && r.address.IsKafka():
		err = errors.New("keep_days is for tables: set the topic's retention in Kafka")
	default:
		err = cmp.Or(t.When.Validate(), t.table().Validate(r.address), r.validateShape())
	}
	if err != nil {
		return r, fault.Usagef("%v: %v", r, err)
	}
	return r, nil
}

// routes returns a profile's own or, if a sink or a table is given, those that match. A table may be a new one.
func (s Settings) routes(p Profile, sink, table, rows string) (routes []route, err error) {
	targets := p.Deliver
	if cmp.Or(sink, table) != "" {
		if targets, err = s.chooseTargets(p, sink, table, rows); err != nil {
			return nil, err
		}
	}
	for _, t := range targets {
		r, err := s.route(t)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(routes, func(other route) bool { return other.sameTable(r.address.Database(), r.Table) }) {
			return nil, fault.Usagef("%v is a target twice: list it once, with rows: all if it gets all rows", r)
		}
		routes = append(routes, r)
	}
	return routes, nil
}

func (s Settings) chooseTargets(p Profile, sink, table, rows string) (chosen []Target, err error) {
	if sink == "" && len(s.Sinks) != 1 {
		return nil, fault.Usagef("--table needs --sink: give a URL such as sqlite:survey.db, or the name of a configured sink")
	} else if sink == "" {
		sink = s.sinkNames()[0]
	}
	named, err := s.findSink(sink)
	if err != nil {
		return nil, err
	}
	for _, t := range p.Deliver {
		if t.Sink == named.Sink && (table == "" || strings.EqualFold(t.Table, table)) {
			t.Sink, t.Rows = sink, cmp.Or(rows, t.Rows)
			chosen = append(chosen, t)
		}
	}
	switch {
	case chosen != nil:
		return chosen, nil
	case table == "":
		return nil, fault.Usagef("--sink needs --table: name the table, which is created if it is absent")
	}
	return []Target{{Sink: sink, Table: table, Rows: rows}}, nil
}

func (s Settings) validateSinks() error {
	for _, name := range s.sinkNames() {
		if IsURL(name) {
			return fault.Usagef("a sink's name has a colon: give it a short name, and put the URL under url")
		}
		if err := cmp.Or(naming.CheckName(name), s.Sinks[name].Validate()); err != nil {
			return fault.Usagef("sink %s: %v", name, err)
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
	_, err := s.routes(p, "", "", "")
	return err
}
