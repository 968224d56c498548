package convert

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/sinks"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/input"
	"sluice/stream/internal/naming"
	"sluice/stream/internal/output"
	"sluice/stream/internal/settings"
	"sluice/stream/internal/shape"
	"sluice/stream/internal/table"
)

// ExtractOptions say which rows to take from which databases.
type ExtractOptions struct {
	// From has URLs, or the names of sinks.
	From []string
	sinks.Selection
	Shape *shape.Shape
	// Progress, if set, is called with the number of rows as they are written.
	Progress func(rows int)
}

// Extract writes the rows of some databases into one file.
func Extract(ctx context.Context, s settings.Settings, o ExtractOptions, path string, writing formats.Writing) (rows int, _ error) {
	target, err := writing.For(path)
	if err != nil {
		return 0, err
	}
	for _, from := range o.From {
		if r, _ := settings.FindSink(s, from); input.SameFile(r.Address.File(), path) {
			return 0, fault.Usagef("%s is the database itself: choose another name for the output", path)
		}
	}
	err = output.WriteFile(path, func(out io.Writer) (err error) {
		rows, err = extract(ctx, s, o, target, out, table.Widest())
		return err
	})
	if err != nil {
		return 0, err
	}
	return rows, nil
}

// ExtractBatch writes the rows into a temporary file, which can be audited until discard.
func ExtractBatch(ctx context.Context, s settings.Settings, o ExtractOptions, file input.TempFile) (_ input.Arrival, discard func(), _ error) {
	return input.Fill(file, naming.SafeID(cmp.Or(o.Table, "query"))+input.ExtractSuffix, func(out io.Writer) error {
		_, err := extract(ctx, s, o, formats.Target{Format: formats.Parquet}, out, s.Limits)
		return err
	})
}

func extract(ctx context.Context, s settings.Settings, o ExtractOptions, target formats.Target, out io.Writer, limits table.Limits) (rows int, _ error) {
	if err := shape.Validate(o.Shape); err != nil {
		return 0, err
	}
	var origins []sinks.Origin
	for _, from := range o.From {
		r, err := settings.FindSink(s, from)
		if err != nil {
			return 0, err
		}
		origins = append(origins, sinks.Origin{Name: r.Sink, Address: r.Address})
	}
	x, err := sinks.Extract(ctx, origins, o.Selection)
	if err != nil {
		return 0, classifyExtract(err)
	}
	defer x.Close()
	for _, warning := range x.Warnings {
		slog.Warn(warning)
	}
	h, err := settings.ShapeEnv(s).NewShaper(ctx, o.Shape, "", x.Fields)
	if err != nil {
		return 0, err
	}
	meter := &table.Meter{Writer: out}
	err = target.Write(meter, h.Fields, func(w table.Writer) error {
		return x.Read(ctx, func(columns []arrow.Array) error {
			rows += columns[0].Len()
			if o.Progress != nil {
				o.Progress(columns[0].Len())
			}
			if err := limits.CheckSize(int64(rows), meter.Bytes); err != nil {
				return err
			}
			return w.WriteRows(h.Apply(columns), nil)
		})
	})
	return rows, classifyExtract(err)
}

func classifyExtract(err error) error {
	switch {
	case errors.Is(err, sinks.ErrBadSelection):
		return fault.Usagef("%v", err)
	case errors.Is(err, sinks.ErrBadValue):
		return fault.Code("cannot_extract").Refusef("%w", err)
	}
	return err
}
