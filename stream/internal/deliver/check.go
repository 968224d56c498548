package deliver

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/sinks"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/input"
	"sluice/stream/internal/settings"
	"sluice/stream/internal/shape"
)

// A Candidate is a batch that is not recorded yet.
type Candidate struct {
	ID, PhoneColumn string
	Columns         []sinks.Column // from [LoadColumns]
	Optional        []string       // the columns that a table may lack
	// FirstValues returns the first values of a column of the list.
	FirstValues func(name string) ([]string, error)
}

// Preflight refuses a batch that a target cannot take. It talks to the database, so the caller must not hold the commit lock.
func (p *Dispatcher) Preflight(ctx context.Context, r settings.Route, c Candidate, dryRun bool) error {
	controls, err := p.Controls()
	if err != nil {
		return err
	}
	load := p.NewLoad(r, c.ID)
	var sources []string
	if load.Columns, sources, err = p.shapeColumns(ctx, r, c.PhoneColumn, c.Columns); err != nil {
		return err
	}
	load.Optional, load.FirstValues = c.Optional, func(at int) ([]string, error) { return c.FirstValues(sources[at]) }
	create := !dryRun && !controls[r.Sink].PausedAt(p.config.Now())
	switch err := sinks.Preflight(ctx, r.SinkSettings, load, create); {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, new(sinks.Misfit)):
		return misfitCode(r, err).Refusef("%s: %w", r.Sink, err)
	case err != nil && !errors.Is(err, sinks.ErrUnreachable): // the load will wait for a sink that is down
		return fault.Code("target_unusable", "sink", r.Sink, "table", r.Table).Usagef("%v: %w (nothing was recorded, and sluice sink check tests the sink)", r, err)
	}
	return nil
}

func misfitCode(r settings.Route, err error) fault.Coded {
	switch blamed, _ := errors.AsType[sinks.ColumnFaults](err); {
	case blamed.Extra != nil:
		return fault.Code("columns_not_in_table", "table", r.Table, "columns", column.Excerpts(blamed.Extra))
	case blamed.Missing != nil:
		return fault.Code("table_needs_columns", "table", r.Table, "columns", column.Excerpts(blamed.Missing))
	case blamed.Zoneless != nil:
		return fault.Code("timezone_needed", "table", r.Table, "columns", column.Excerpts(blamed.Zoneless))
	}
	return fault.Code("target_misfit", "sink", r.Sink, "table", r.Table)
}

// shapeColumns applies a target's shape to the result of [LoadColumns]. sources has each column's name in the list, or "" if the shape changes its values.
func (p *Dispatcher) shapeColumns(ctx context.Context, r settings.Route, phoneColumn string, columns []sinks.Column) (shaped []sinks.Column, sources []string, _ error) {
	var fields []arrow.Field
	for _, c := range columns {
		fields = append(fields, arrow.Field{Name: c.Name, Type: arrow.Null}) // a column that the shape edits comes out as text
	}
	h, err := settings.ShapeEnv(p.config.Settings).NewLoadShaper(ctx, r.Shape, phoneColumn, fields)
	if err == nil && r.Address.IsFolder() {
		_, err = shape.NewEncoder(r.Files, r.Table, r.Shape, h.Fields)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%v: %w", r, err)
	}
	for i, field := range h.Fields {
		c, source := sinks.Column{Name: field.Name, Type: columns[h.From[i]].Type}, columns[h.From[i]].Name
		if field.Type != arrow.Null {
			c, source = sinks.NewColumn(field.Name, field.Type), ""
		}
		shaped, sources = append(shaped, c), append(sources, source)
	}
	return shaped, sources, nil
}

// A TargetChoice picks some of the configured targets, or names another. Every field is optional.
type TargetChoice struct {
	Profile string `json:"profile,omitempty"`
	Sink    string `json:"sink,omitempty"` // a name or a URL
	Table   string `json:"table,omitempty"`
	// Columns are from [ReadColumns]. The default is the columns of the profile's last batch.
	Columns []sinks.Column `json:"columns,omitempty"`
	// Trial makes a check go on to load, withdraw, extract and remove invented rows, in a scratch table.
	Trial bool `json:"trial,omitempty"`
}

// A TargetReport is the answer of [Dispatcher.DDL] or [Dispatcher.CheckTargets] for one target.
type TargetReport struct {
	Sink  string `json:"sink"`
	Table string `json:"table,omitempty"`
	// ColumnsKnown is false if only the columns that sluice adds were considered.
	ColumnsKnown bool            `json:"columns_known"`
	Statements   []string        `json:"statements,omitempty"`
	Findings     []sinks.Finding `json:"findings,omitempty"`
}

// DDL returns what a DBA must create and grant.
func (p *Dispatcher) DDL(choice TargetChoice) ([]TargetReport, error) {
	return p.reportOn(choice, func(r settings.Route, load sinks.Load, report *TargetReport) (err error) {
		if r.Table == "" {
			return fault.Usagef("no profile delivers to %s: name a table with --table", r.Sink)
		}
		if report.Statements, err = sinks.DDL(load); err != nil {
			return fault.Code("target_misfit", "sink", r.Sink, "table", r.Table).Refusef("%v: %w", r, err)
		}
		return nil
	})
}

// CheckTargets tests each target's connection, grants, character set and columns.
func (p *Dispatcher) CheckTargets(ctx context.Context, choice TargetChoice) ([]TargetReport, error) {
	return p.reportOn(choice, func(r settings.Route, load sinks.Load, report *TargetReport) error {
		report.Findings = sinks.Check(ctx, r.SinkSettings, load, report.ColumnsKnown)
		if choice.Trial && sinks.Connected(report.Findings) {
			tx := p.repo.Begin()
			sink, err := p.sinkOf(r)
			tx.End()
			if err != nil {
				return err
			}
			report.Findings = append(report.Findings, sink.Trial(ctx, load)...)
		}
		return ctx.Err()
	})
}

func (p *Dispatcher) reportOn(choice TargetChoice, fill func(settings.Route, sinks.Load, *TargetReport) error) (reports []TargetReport, err error) {
	routes, profiles, err := settings.AllRoutes(p.config.Settings, choice.Profile, choice.Sink, choice.Table)
	if err != nil {
		return nil, err
	}
	for i, r := range routes {
		load, columns := p.NewLoad(r, "batch"), choice.Columns
		if columns == nil {
			columns, err = p.LastColumns(func(r batch.Receipt) bool { return r.Profile == profiles[i] })
		}
		if err == nil && columns != nil {
			load.Columns, _, err = p.shapeColumns(p.tasks.ctx, r, p.config.Profiles[profiles[i]].Phone.Column, columns)
		}
		if err != nil {
			return nil, err
		}
		report := TargetReport{Sink: r.Sink, Table: r.Table, ColumnsKnown: columns != nil}
		if err := fill(r, load, &report); err != nil {
			return nil, err
		}
		reports = append(reports, report)
	}
	return reports, nil
}

// LastColumns returns the columns of the last stored batch that matches, or nil if there is none.
func (p *Dispatcher) LastColumns(matches func(batch.Receipt) bool) ([]sinks.Column, error) {
	tx := p.repo.Begin()
	defer tx.End()
	r, err := p.repo.FindLast(func(r *batch.Record) bool { return r.HasFile() && matches(r.Receipt) })
	if r == nil {
		return nil, err
	}
	fields, err := storedFields(tx, r)
	return asColumns(fields), err
}

// ReadColumns returns the columns that a table would get from a file. It reads only the header.
func ReadColumns(ctx context.Context, path string, s settings.Settings, profile string) ([]sinks.Column, error) {
	if profile == "" {
		profile = s.ProfileNames()[0]
	}
	_, p, err := s.Profile(profile)
	if err != nil {
		return nil, err
	}
	file, err := input.Open(ctx, input.Arrival{Name: path}, s.Limits)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only the header counts
	list, err := input.OpenTable(file.Parts, p.From(""), s.Limits, p.Phone.Country, column.Phone(p.Phone.Column))
	if err != nil {
		return nil, err
	}
	columns, err := list.Columns(ctx)
	return LoadColumns(columns), err
}
