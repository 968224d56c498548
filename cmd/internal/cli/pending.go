package cli

import (
	"context"
	"fmt"
	"slices"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

// changeList runs a change to a list, and prints the tally.
func (a *app) changeList(ctx context.Context, print func(stream.Tally), change func(*api.Client) (stream.Tally, error)) error {
	return showPending(ctx, a, print, func(client *api.Client) (stream.Tally, []stream.PendingChange, error) {
		tally, err := change(client)
		return tally, tally.Pending, err
	})
}

// showPending is [show] for a request that reaches back into the targets.
func showPending[Answer any](ctx context.Context, a *app, print func(Answer), request func(*api.Client) (Answer, []stream.PendingChange, error)) error {
	var pending []stream.PendingChange
	var serving bool
	err := show(ctx, a, print, func(client *api.Client) (answer Answer, err error) {
		serving = client.Owner.Serving
		answer, pending, err = request(client)
		return answer, err
	})
	if err != nil {
		return err
	}
	a.flush()
	return reportPending(pending, serving)
}

// reportPending fails unless the service or an unfinished load will apply every pending change that a dialler can see.
func reportPending(pending []stream.PendingChange, serving bool) error {
	pending = slices.DeleteFunc(slices.Clone(pending), func(c stream.PendingChange) bool { return c.Hidden })
	if len(pending) == 0 {
		return nil
	}
	stuck := slices.IndexFunc(pending, func(c stream.PendingChange) bool {
		return c.Status == stream.StatusFailed || !serving && c.Status != stream.StatusDelivering
	})
	c := pending[max(stuck, 0)]
	if c.Status == stream.StatusScrubbing {
		notify("the erasure is recorded, and has not reached the cluster's %s yet (%s): sluice status shows when it has", c.Table, printable(c.Reason))
		return nil
	}
	text := fmt.Sprintf("the change is recorded, and table %s of %s does not have it yet for batch %s (%s)", c.Table, c.Sink, c.Batch, printable(c.Reason))
	if stuck >= 0 {
		return fmt.Errorf("%s: once that is fixed, run the same command again", text)
	}
	notify("%s: it will be applied when the sink continues", text)
	return nil
}

func (a *app) printPending(pending []stream.PendingChange) {
	const most = 100
	if len(pending) == 0 {
		return
	}
	rows := [][]string{{}, {"PENDING", "TABLE", "BATCH", "ROWS", "REASON"}}
	for _, c := range pending[:min(len(pending), most)] {
		rows = append(rows, []string{c.Sink, c.Table, c.Batch, count(c.Rows), printable(c.Reason) + " (" + c.Kind + ")"})
	}
	a.printTable("<<<><", rows)
	if len(pending) > most {
		a.printf("and more: --json shows all %s\n", count(len(pending)))
	}
}

// printList prints nothing for an empty list.
func (a *app) printList(title string, items []string) {
	if len(items) > 0 {
		a.printf("\n%s:\n", title)
	}
	for _, item := range items {
		a.printf("- %s\n", printable(item))
	}
}
