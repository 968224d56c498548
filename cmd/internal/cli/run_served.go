package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"sluice/cmd/internal/api"
	"sluice/cmd/internal/config"
	"sluice/stream"
)

// runServed streams the files to the service, one after another, so that they commit in their order.
func (a *app) runServed(ctx context.Context, client *api.Client, c config.Config, paths []string, options stream.RunOptions) error {
	own, _ := os.Stat(c.Path)
	if served, _ := os.Stat(client.Owner.Config); c.Path != "" && !os.SameFile(own, served) {
		return usage("sluice serve owns the state folder, and uses the configuration of %s, not %s: pass the same one, or none",
			cmp.Or(client.Owner.Config, "its flags"), c.Path)
	}
	if err := options.ValidateFiles(paths); err != nil {
		return err
	}
	if options.DryRun && len(paths) > 1 {
		notify("the service audits each file of a dry run on its own, so numbers that they share are not tagged")
	}
	client.UseService(a.reading, "")
	client.ActAs(userName())
	defaultToOwnDatabase(&options, c.State, client.Owner.HasSinks)
	return a.audit(ctx, paths, options, client.Await, func(options stream.RunOptions, report func(stream.Receipt, error)) error {
		for _, path := range paths {
			receipt, err := submit(ctx, client, path, options, c.Settings.Limits)
			if receipt.Status == "" { // the service never saw it
				return fmt.Errorf("%s: %w", path, err)
			}
			report(receipt, err)
		}
		return nil
	})
}

func submit(ctx context.Context, client *api.Client, path string, options stream.RunOptions, limits stream.Limits) (receipt stream.Receipt, err error) {
	arrival := options.Arrival(path)
	parts, rows, done, err := stream.OpenParts(ctx, arrival, limits)
	path = arrival.Name
	if err != nil {
		return stream.Unread(path, options.BatchOptions, err)
	}
	if !options.Correct {
		options.Date = cmp.Or(options.Date, stream.PathDate(path))
	}
	var out *stream.Output
	var preview io.Writer
	if options.Out != "" {
		if out, err = stream.CreateOutput(options.Out); err != nil {
			return receipt, errors.Join(err, done())
		}
		defer out.Discard()
		if options.DryRun {
			preview = out
		}
	}
	receipt, err = client.Submit(ctx, stream.Arrival{Name: path, Parts: parts, Rows: rows}, options, preview)
	if problem, is := errors.AsType[*stream.Error](err); is && receipt.Error != "" { // the service knows only the file's base name
		problem.Message = path + strings.TrimPrefix(problem.Message, filepath.Base(path))
		receipt.Error = problem.Message
	}
	if changed := done(); changed != nil && receipt.Recorded() {
		return receipt, fmt.Errorf("%s changed while it was sent: undo batch %s, or run it again with --replace", path, receipt.Batch)
	} else if err != nil || out == nil || receipt.Status == stream.StatusHeld && options.Rows != stream.RowsFailed {
		return receipt, err
	}
	if preview == nil {
		err = client.Export(ctx, receipt.Batch, options.Out, options.Rows, options.Writing, out)
	}
	if err == nil {
		err = out.Publish()
	}
	return receipt, err
}
