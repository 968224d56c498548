package stream

import (
	"cmp"
	"context"
	"slices"

	"sluice/sinks"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/input"
)

// A TargetChoice picks some of the configured targets, or names another. All of it may be empty.
type TargetChoice struct {
	Profile string `json:"profile,omitempty"`
	Sink    string `json:"sink,omitempty"` // a name or a URL
	Table   string `json:"table,omitempty"`
	// Columns are from [ReadColumns]. Without them, those of the profile's last batch are taken.
	Columns []sinks.Column `json:"columns,omitempty"`
}

// A TargetReport is the answer of [Engine.DDL] or [Engine.CheckTargets] for one target.
type TargetReport struct {
	Sink  string `json:"sink"`
	Table string `json:"table,omitempty"`
	// ColumnsKnown is false if only the columns that sluice adds were considered.
	ColumnsKnown bool            `json:"columns_known"`
	Statements   []string        `json:"statements,omitempty"`
	Findings     []sinks.Finding `json:"findings,omitempty"`
}

// DDL says what a DBA must create and grant.
func (e *Engine) DDL(choice TargetChoice) ([]TargetReport, error) {
	return e.reportOn(choice, func(r route, load sinks.Load, report *TargetReport) (err error) {
		if r.Table == "" {
			return fault.Usagef("no profile delivers to %s: name a table with --table", r.Sink)
		}
		if report.Statements, err = sinks.DDL(load); err != nil {
			return fault.Refusef("%v: %w", r, err)
		}
		return nil
	})
}

// CheckTargets tests each target's connection, grants, character set and columns.
func (e *Engine) CheckTargets(ctx context.Context, choice TargetChoice) ([]TargetReport, error) {
	return e.reportOn(choice, func(r route, load sinks.Load, report *TargetReport) error {
		report.Findings = sinks.Check(ctx, r.settings, load, report.ColumnsKnown)
		return ctx.Err()
	})
}

func (e *Engine) reportOn(choice TargetChoice, fill func(route, sinks.Load, *TargetReport) error) (reports []TargetReport, err error) {
	routes, profiles, err := e.settings.chooseRoutes(choice)
	if err != nil {
		return nil, err
	}
	for i, r := range routes {
		columns := choice.Columns
		if columns == nil {
			if columns, err = e.lastColumns(profiles[i]); err != nil {
				return nil, err
			}
		}
		report := TargetReport{Sink: r.Sink, Table: r.Table, ColumnsKnown: columns != nil}
		if columns == nil {
			columns = loadColumns(nil)
		} else if columns, err = e.settings.shapeColumns(e.dispatcher.ctx, r, e.settings.Profiles[profiles[i]].Phone.Column, columns); err != nil {
			return nil, err
		}
		if err := fill(r, e.newLoad(r, "batch", columns), &report); err != nil {
			return nil, err
		}
		reports = append(reports, report)
	}
	return reports, nil
}

// chooseRoutes gives each route's profile, if it has one. A sink without any target comes with no table.
func (s Settings) chooseRoutes(choice TargetChoice) (routes []route, profiles []string, err error) {
	names := s.ProfileNames()
	if choice.Profile != "" {
		names = []string{choice.Profile}
	}
	for _, name := range names {
		_, p, err := s.Profile(name)
		if err != nil {
			return nil, nil, err
		}
		own, err := s.routes(p, choice.Sink, choice.Table, "")
		if err != nil && choice.Table != "" {
			return nil, nil, err
		}
		for _, r := range own {
			configured := slices.ContainsFunc(p.Deliver, func(t Target) bool { return t.Sink == r.Sink && t.Table == r.Table })
			at := slices.IndexFunc(routes, func(other route) bool { return other.sameTable(r.address.Database(), r.Table) })
			if at < 0 {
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
	if choice.Sink != "" {
		bare = []string{choice.Sink}
	} else if len(bare) == 0 {
		return nil, nil, fault.Usagef("no sink is configured: add one under sinks, or pass --sink URL --table NAME")
	}
	for _, name := range bare {
		r, sinkErr := s.findSink(name)
		routes, profiles, err = append(routes, r), append(profiles, ""), cmp.Or(err, sinkErr)
	}
	return routes, profiles, err
}

func (e *Engine) lastColumns(profile string) ([]sinks.Column, error) {
	e.commitLock.Lock()
	defer e.commitLock.Unlock()
	records, err := e.records()
	for _, r := range slices.Backward(records) {
		if r.stored.File != 0 && r.Receipt.Profile == profile {
			fields, err := e.storedFields(r.stored)
			return asColumns(fields), err
		}
	}
	return nil, err
}

// ReadColumns returns the columns that a table would get of a file, from its header alone.
func ReadColumns(ctx context.Context, path string, settings Settings, profile string) ([]sinks.Column, error) {
	name := profile
	if name == "" {
		name = settings.ProfileNames()[0]
	}
	_, p, err := settings.Profile(name)
	if err != nil {
		return nil, err
	}
	parts, done, err := Arrival{Name: path}.Open()
	if err != nil {
		return nil, err
	}
	defer done() //nolint:errcheck // only the header counts
	s, err := input.OpenTable(parts, p.From(""), settings.Limits, p.Phone.Country, column.Phone(p.Phone.Column))
	if err != nil {
		return nil, err
	}
	columns, err := s.Columns(ctx)
	return loadColumns(columns), err
}
