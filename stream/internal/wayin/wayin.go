// Package wayin holds what the inbox and the Kafka consumer have in common.
package wayin

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"time"

	"sluice/state"
	"sluice/stream"
)

// Notes returns those that [stream.Engine.Remember] recorded under a prefix, in the order of their keys.
func Notes[Note any](store *state.Store, prefix string) ([]Note, error) {
	records, err := store.Notes(prefix)
	notes := make([]Note, len(records))
	for i, key := range slices.Sorted(maps.Keys(records)) {
		err = cmp.Or(err, json.Unmarshal(records[key], &notes[i]))
	}
	return notes, err
}

// Insist repeats a step until it succeeds or ctx ends. It logs each failure as what.
func Insist(ctx context.Context, what string, try func() error) error {
	for wait := 100 * time.Millisecond; ; wait = min(2*wait, 10*time.Second) {
		err := try()
		if err == nil || ctx.Err() != nil {
			return err
		}
		slog.Warn(what+", and will be tried again", "error", err)
		if err := stream.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}
