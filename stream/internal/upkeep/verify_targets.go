package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sluice/sinks"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/column"
	"sluice/stream/internal/deliver"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// checkTargets sends one query at a time, and none to a sink that is paused.
func (v *verifier) checkTargets(ctx context.Context, records []*batch.Record) error {
	controls, err := v.dispatcher.Controls()
	if err != nil {
		return err
	}
	known := map[string]bool{} // loads
	for _, r := range records {
		for _, d := range r.Deliveries {
			known[d.Load] = true
		}
	}
	asked, down := map[string]bool{}, map[string]bool{} // tables, and sinks
	for _, r := range records {
		for _, d := range r.Deliveries {
			where := settings.Title(d.Target)
			switch route, err := v.dispatcher.RouteOf(d); {
			case down[d.Target.Sink], !d.Begun && !d.Open():
			case d.Status == batch.StatusDone && d.Amending():
				v.report(FindingWarning, "batch "+r.ID(), "%s lacks an opt-out or an erasure, so that person can be called: sluice batch deliver %s goes on", where, r.ID())
			case d.Open():
				v.report(FindingSkipped, "batch "+r.ID(), "its delivery to %s is still open", where)
			case err != nil:
				v.report(FindingFailed, where, "%v", err)
			case !route.Address.IsDatabase():
				v.report(FindingSkipped, "sink "+route.Sink, "only a database's rows can be counted")
			case controls[route.Sink].PausedAt(v.config.Now()):
				v.report(FindingSkipped, "sink "+route.Sink, "it is paused")
			default:
				others, err := v.checkDelivery(ctx, r, d, route, !asked[where])
				asked[where], down[d.Target.Sink] = true, errors.Is(err, sinks.ErrUnreachable)
				if err != nil && ctx.Err() == nil {
					v.report(FindingFailed, where, "it cannot be checked: %v", err)
				}
				v.reportUnknownLoads(where, others, known)
			}
			if ctx.Err() != nil {
				return ctx.Err()
			}
		}
	}
	// After a restore, a table may have loads although the state knows of none there.
	routes, _, _ := settings.AllRoutes(v.config.Settings, "", "", "") // it fails only if there are no sinks
	for _, route := range routes {
		if where := route.String(); route.Table != "" && route.Address.IsDatabase() && !asked[where] && !down[route.Sink] && !controls[route.Sink].PausedAt(v.config.Now()) {
			found, err := sinks.TakeCensus(ctx, route.SinkSettings, v.dispatcher.NewLoad(route, ""), nil, true)
			down[route.Sink] = errors.Is(err, sinks.ErrUnreachable)
			if err != nil {
				v.report(FindingSkipped, where, "it cannot be asked for loads that this state does not know: %v", err)
			}
			v.reportUnknownLoads(where, found.Others, known)
		}
	}
	return ctx.Err()
}

// checkDelivery compares a delivery with its table. With others, it also returns the table's other loads.
func (v *verifier) checkDelivery(ctx context.Context, r *batch.Record, d *batch.DeliveryState, route settings.Route, others bool) (map[string]sinks.Stranger, error) {
	var amended []sinks.Amendment
	if r.Amendments > 0 && d.Status == batch.StatusDone {
		if b, _ := v.repo.OpenVersion(r.Stored); b != nil { // checkFile has reported a file that cannot be read
			amended, _ = deliver.Amendments(ctx, b, d, 0)
			b.Close()
		}
	}
	load := v.dispatcher.NewLoad(route, r.ID())
	load.ID = d.Load
	found, err := sinks.TakeCensus(ctx, route.SinkSettings, load, amended, others)
	if err != nil {
		return nil, err
	}
	v.Deliveries++
	problem, remedy := "", "find what changed it, and reload it with sluice batch deliver --again"
	switch {
	case d.Status == batch.StatusRemoved && found.Rows > 0:
		problem, remedy = "still has "+repo.Plural(found.Rows, "row")+" of it after its removal", "delete those with audit_load "+d.Load
	case d.Status == batch.StatusRemoved:
	case found.Withdrawn:
		problem, remedy = "had it taken back, by an undo or a replacement that this state does not know", "repeat that here, with sluice batch undo --contacts keep"
	case !found.Ready:
		problem = fmt.Sprintf("does not show it, as the ledger says %q", cmp.Or(found.Phase, "nothing"))
	case found.Unamended > 0:
		problem, remedy = "could still call "+repo.Plural(found.Unamended, "withdrawn or erased row"), "sluice batch deliver marks them again"
	case found.Rows == found.Loaded && found.Loaded < d.Loaded:
		problem, remedy = "lacks "+repo.Plural(d.Loaded-found.Rows, "row")+" through erasures that this state does not know", "repeat them with sluice erase"
	case found.Rows != d.Loaded || found.Loaded != d.Loaded:
		problem = fmt.Sprintf("has %d of its rows. The ledger says %d, and the receipt %d", found.Rows, found.Loaded, d.Loaded)
	}
	if problem != "" && v.isUnchanged(r) {
		v.report(FindingFailed, "batch "+r.ID(), "%v %s: %s", route, problem, remedy)
	}
	return found.Others, nil
}

// reportUnknownLoads warns about loads that came after a backup was taken, or from another installation.
func (v *verifier) reportUnknownLoads(where string, loads map[string]sinks.Stranger, known map[string]bool) {
	var ids []string
	for id, load := range loads {
		if known[id] {
			continue
		}
		// Read the record again, since the batch may have been committed meanwhile.
		// A removed load of a known batch is no surprise: the state forgets the loads of replaced versions.
		switch r, _ := v.repo.Find(load.Batch); {
		case r == nil && load.Withdrawn:
			ids = append(ids, load.Batch+" (undone)")
		case r == nil, !load.Withdrawn && !slices.ContainsFunc(r.Deliveries, func(d *batch.DeliveryState) bool { return d.Load == id }):
			ids = append(ids, load.Batch)
		}
	}
	all := slices.Clone(ids)
	ids = slices.DeleteFunc(ids, func(name string) bool {
		id, undone := strings.CutSuffix(name, " (undone)")
		return undone && slices.Contains(all, id) // it was replaced
	})
	if len(ids) > 0 {
		slices.Sort(ids)
		v.report(FindingWarning, where, "it has %s that this state does not know, so their people could be called again, and no opt-out reaches them: bring them in with sluice history import. Their batches are %s",
			repo.Plural(len(ids), "load"), column.List(ids))
	}
}
