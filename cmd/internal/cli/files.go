package cli

import (
	"context"
	"fmt"
	"io"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

// The command itself reads and writes the files that its user names: the
// folder's owner may have another working directory, and other rights.

func (a *app) importList(ctx context.Context, path string, send func(*api.Client, stream.List) (stream.Tally, error)) error {
	file, info, err := stream.OpenInput(path)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	defer file.Close()
	list := stream.List{Name: path, Content: file, Size: info.Size(), PhoneColumn: a.reading.phoneColumn, Input: a.reading.input()}
	return show(ctx, a, a.printTally, func(client *api.Client) (stream.Tally, error) { return send(client, list) })
}

func (a *app) exportFile(ctx context.Context, path string, fetch func(*api.Client, io.Writer) error) error {
	out, err := stream.CreateOutput(path)
	if err != nil {
		return err
	}
	defer out.Discard()
	if err := a.call(ctx, func(client *api.Client) error { return fetch(client, out) }); err != nil {
		return err
	}
	if err := out.Publish(); err != nil {
		return err
	}
	a.print(map[string]string{"file": path}, func() { a.printf("wrote %s\n", printable(path)) })
	return nil
}

// show prints the answer to a request. It does so after the folder is let go, so a pager holds nobody up.
func show[Answer any](ctx context.Context, a *app, print func(Answer), request func(*api.Client) (Answer, error)) error {
	var answer Answer
	err := a.call(ctx, func(client *api.Client) (err error) {
		answer, err = request(client)
		return err
	})
	if err == nil {
		print(answer)
	}
	return err
}
