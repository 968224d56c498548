package stream

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/sinks"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/input"
	"sluice/stream/internal/naming"
	"sluice/stream/internal/table"
)

// ExtractOptions say which rows to take from which databases.
type ExtractOptions struct {
	// From has URLs, or the names of sinks.
	From []string
	sinks.Selection
	Shape *Shape
	// Progress, which may be nil, is told of rows as they are written.
	Progress func(rows int)
}

// Extract writes the rows of some databases into one file, which appears whole or not at all.
func Extract(ctx context.Context, settings Settings, o ExtractOptions, path string, writing Writing) (rows int, _ error) {
	target, err := writing.For(path)
	if err != nil {
		return 0, err
	}
	for _, from := range o.From {
		if r, _ := settings.findSink(from); input.SameFile(r.address.File(), path) {
			return 0, fault.Usagef("%s is the database itself: choose another name for the output", path)
		}
	}
	out, err := CreateOutput(path)
	if err != nil {
		return 0, err
	}
	defer out.Discard()
	if rows, err = settings.extract(ctx, o, target, out, table.Widest()); err != nil {
		return 0, err
	}
	return rows, out.Publish()
}

// ExtractBatch takes the rows into a temporary file, which can be audited until discard. The same rows give the same bytes.
func ExtractBatch(ctx context.Context, settings Settings, o ExtractOptions) (_ Arrival, discard func(), _ error) {
	file, err := input.NewScratch("")
	if err != nil {
		return Arrival{}, nil, err
	}
	return settings.extractBatch(ctx, o, file)
}

// ExtractBatch is the function of that name, with the file in the spool.
func (e *Engine) ExtractBatch(ctx context.Context, o ExtractOptions) (_ Arrival, discard func(), _ error) {
	draft, err := e.store.NewDraft()
	if err != nil {
		return Arrival{}, nil, err
	}
	return e.settings.extractBatch(ctx, o, draft)
}

func (s Settings) extractBatch(ctx context.Context, o ExtractOptions, file input.TempFile) (_ Arrival, discard func(), _ error) {
	out := &table.Meter{Writer: file}
	if _, err := s.extract(ctx, o, formats.Target{Format: formats.Parquet}, out, s.Limits); err != nil {
		file.Discard()
		return Arrival{}, nil, err
	}
	return input.FromReader(naming.SafeID(cmp.Or(o.Table, "query"))+ExtractSuffix, file, out.Bytes), file.Discard, nil
}

func (s Settings) extract(ctx context.Context, o ExtractOptions, target formats.Target, out io.Writer, limits Limits) (rows int, _ error) {
	if err := o.Shape.validate(); err != nil {
		return 0, fault.Usagef("%v", err)
	}
	var origins []sinks.Origin
	for _, from := range o.From {
		r, err := s.findSink(from)
		if err != nil {
			return 0, err
		}
		origins = append(origins, sinks.Origin{Name: r.Sink, Address: r.address})
	}
	x, err := sinks.Extract(ctx, origins, o.Selection)
	if err != nil {
		return 0, blameSource(err)
	}
	defer x.Close()
	for _, warning := range x.Warnings {
		slog.Warn(warning)
	}
	h, err := s.newShaper(ctx, o.Shape.hiding("", column.Names(x.Fields)), x.Fields)
	if err != nil {
		return 0, err
	}
	counted := &table.Meter{Writer: out}
	err = target.Write(counted, h.fields, func(w table.Writer) error {
		return x.Read(ctx, func(columns []arrow.Array) error {
			rows += columns[0].Len()
			if o.Progress != nil {
				o.Progress(columns[0].Len())
			}
			if err := limits.CheckSize(int64(rows), counted.Bytes); err != nil {
				return err
			}
			return w.WriteRows(h.apply(columns), nil)
		})
	})
	return rows, blameSource(err)
}

func blameSource(err error) error {
	switch {
	case errors.Is(err, sinks.ErrBadSelection):
		return fault.Usagef("%v", err)
	case errors.Is(err, sinks.ErrBadValue):
		return fault.Refusef("%w", err)
	}
	return err
}
