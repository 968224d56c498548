package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

// If a target makes no progress for this long, the service or a later command finishes its amendments.
const amendStallLimit = 5 * time.Second

// changeList runs a change to a list, waits until the targets have its withdrawals, and prints the tally.
func (a *app) changeList(ctx context.Context, print func(stream.Tally), change func(*api.Client) (stream.Tally, error)) error {
	return showAmended(ctx, a, print, func(client *api.Client) (stream.Tally, []string, error) {
		tally, err := change(client)
		if tally.DryRun {
			return tally, nil, err
		}
		return tally, tally.Batches, err
	})
}

// showAmended is [show] for a request that amends some batches. It waits for their targets.
func showAmended[Answer any](ctx context.Context, a *app, print func(Answer), request func(*api.Client) (Answer, []string, error)) error {
	var unfinished error
	err := show(ctx, a, print, func(client *api.Client) (Answer, error) {
		answer, batches, err := request(client)
		stuck := map[string]time.Time{} // when each sink last made progress
		for _, id := range batches {
			unfinished = errors.Join(unfinished, awaitAmendments(ctx, client, id, stuck))
		}
		return answer, err
	})
	return cmp.Or(err, unfinished)
}

func awaitAmendments(ctx context.Context, client *api.Client, id string, stuck map[string]time.Time) error {
	for {
		now, err := client.Await(ctx, id, 50*time.Millisecond)
		if err != nil {
			return err
		}
		left := slices.DeleteFunc(now.Receipt.Deliveries, func(d stream.Delivery) bool { return !d.Amending })
		moving := false
		for _, d := range left {
			if d.Waiting == "" || stuck[d.Sink].IsZero() {
				stuck[d.Sink] = time.Now()
			}
			moving = moving || now.Busy && d.Error == "" && !strings.HasPrefix(d.Waiting, "paused") && time.Since(stuck[d.Sink]) < amendStallLimit
		}
		if !moving {
			return reportPending(id, left, client.Owner.Serving)
		}
	}
}

// reportPending reports the amendments that are not applied yet. It fails unless the service or a load will apply them.
func reportPending(id string, left []stream.Delivery, serving bool) (unfinished error) {
	for _, d := range left {
		text := fmt.Sprintf("the change is recorded, and table %s of %s does not have it yet for batch %s (%s)", d.Table, d.Sink, id, printable(cmp.Or(d.Error, d.Waiting)))
		// An unfinished load applies the change before its rows appear in the view.
		if d.Error == "" && (serving || d.Status == stream.StatusDelivering) {
			notify("%s: it will be applied when the sink continues", text)
		} else {
			unfinished = errors.Join(unfinished, fmt.Errorf("%s: once that is fixed, run the same command again", text))
		}
	}
	return unfinished
}
