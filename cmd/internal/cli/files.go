package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

// The command itself reads and writes the files that its user names: the
// folder's owner may have another working directory, and other rights.

// arrivals returns the inputs for paths. If one is -, it spools standard input now, so that a slow pipe never holds the state folder.
func arrivals(ctx context.Context, paths []string, limits stream.Limits) (all []stream.Arrival, discard func(), err error) {
	at := slices.Index(paths, stream.StandardInput)
	for _, path := range paths {
		all = append(all, stream.Arrival{Name: path})
	}
	switch {
	case at < 0:
		return all, func() {}, nil
	case slices.Contains(paths[at+1:], stream.StandardInput):
		return nil, nil, usage("- is standard input, which can be read once: leave the others out")
	}
	all[at], discard, err = stream.Spool(ctx, os.Stdin, limits)
	return all, discard, err
}

func (a *app) importList(ctx context.Context, path string, print func(stream.Tally), send func(*api.Client, stream.List) (stream.Tally, error)) error {
	c, err := a.readConfig()
	if err != nil {
		return err
	}
	inputs, discard, err := arrivals(ctx, []string{path}, c.Settings.Limits)
	if err != nil {
		return err
	}
	defer discard()
	parts, rows, done, err := stream.OpenParts(ctx, inputs[0], c.Settings.Limits)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	defer done() //nolint:errcheck // it has been sent
	list := stream.List{Name: path, PhoneColumn: a.reading.PhoneColumn, Input: a.reading.Input(), Rows: rows}
	if file := parts[0]; file.Folder != "" {
		list.Parts = parts
	} else {
		list.Content, list.Size = file, file.Size()
	}
	if path == stream.StandardInput {
		list.Name = parts[0].Name
	}
	return a.changeList(ctx, print, func(client *api.Client) (stream.Tally, error) { return send(client, list) })
}

func (a *app) exportFile(ctx context.Context, path string, fetch func(*api.Client, io.Writer) error) error {
	return a.writeFile(path, stream.CreateOutput, func(out io.Writer) error {
		return a.call(ctx, func(client *api.Client) error { return fetch(client, out) })
	})
}

// writeFile gives the file its name only if write succeeds.
func (a *app) writeFile(path string, create func(string) (*stream.Output, error), write func(io.Writer) error) error {
	out, err := create(path)
	if err != nil {
		return err
	}
	defer out.Discard()
	if err := write(out); err != nil {
		return err
	}
	if err := out.Publish(); err != nil {
		return err
	}
	a.print(map[string]string{"file": path}, func() { a.printf("wrote %s\n", printable(path)) })
	return nil
}
