package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sluice/sinks"
	"sluice/stream/internal/column"
)

// checkTargets asks one question at a time, and none of a sink that is paused.
func (v *verifier) checkTargets(ctx context.Context, records []*record) error {
	controls, err := v.controls()
	if err != nil {
		return err
	}
	known := map[string]bool{}
	for _, r := range records {
		for _, d := range r.Deliveries {
			known[d.Load] = true
		}
	}
	asked, down := map[string]bool{}, map[string]bool{} // tables and sinks
	for _, r := range records {
		for _, d := range r.Deliveries {
			where := d.Target.title()
			switch route, err := v.routeOf(d); {
			case down[d.Target.Sink], !d.Begun && !d.open():
			case d.Status == StatusDone && d.amending():
				v.report(FindingWarning, "batch "+r.Receipt.Batch, "%s lacks an opt-out or an erasure, so that person can be called: sluice batch deliver %s goes on", where, r.Receipt.Batch)
			case d.open():
				v.report(FindingSkipped, "batch "+r.Receipt.Batch, "its delivery to %s is still open", where)
			case err != nil:
				v.report(FindingFailed, where, "%v", err)
			case !route.address.IsDatabase():
				v.report(FindingSkipped, "sink "+route.Sink, "only a database's rows can be counted")
			case controls[route.Sink].PausedAt(v.now()):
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
	// A table may have loads though the state knows of none there, as after a restore.
	routes, _, _ := v.settings.chooseRoutes(TargetChoice{}) // it fails only for lack of sinks
	for _, route := range routes {
		if where := route.String(); route.Table != "" && route.address.IsDatabase() && !asked[where] && !down[route.Sink] && !controls[route.Sink].PausedAt(v.now()) {
			found, err := sinks.TakeCensus(ctx, route.settings, v.newLoad(route, "", loadColumns(nil)), nil, true)
			down[route.Sink] = errors.Is(err, sinks.ErrUnreachable)
			if err != nil {
				v.report(FindingSkipped, where, "it cannot be asked for loads that this state does not know: %v", err)
			}
			v.reportUnknownLoads(where, found.Others, known)
		}
	}
	return ctx.Err()
}

// checkDelivery returns the table's other loads, if it is asked for them.
func (v *verifier) checkDelivery(ctx context.Context, r *record, d *delivery, route route, others bool) (map[string]sinks.Stranger, error) {
	var amended []sinks.Amendment
	if r.Amendments > 0 && d.Status == StatusDone {
		if b, _ := v.reopen(r.stored); b != nil { // checkFile has told of one that cannot be read
			amended, _ = b.amendmentsFor(ctx, d, 0)
			b.close()
		}
	}
	load := v.newLoad(route, r.Receipt.Batch, loadColumns(nil))
	load.ID = d.Load
	found, err := sinks.TakeCensus(ctx, route.settings, load, amended, others)
	if err != nil {
		return nil, err
	}
	v.Deliveries++
	problem, remedy := "", "find what changed it, and load it anew with sluice batch deliver --again"
	switch {
	case d.Status == StatusRemoved && found.Rows > 0:
		problem, remedy = "still has "+counted(found.Rows, "row")+" of it after its removal", "delete those with audit_load "+d.Load
	case d.Status == StatusRemoved:
	case found.Withdrawn:
		problem, remedy = "had it taken back, by an undo or a replacement that this state does not know", "repeat that here, with sluice batch undo --contacts keep"
	case !found.Ready:
		problem = fmt.Sprintf("does not show it, as the ledger says %q", cmp.Or(found.Phase, "nothing"))
	case found.Unamended > 0:
		problem, remedy = "could still call "+counted(found.Unamended, "withdrawn or erased row"), "sluice batch deliver marks them again"
	case found.Rows == found.Loaded && found.Loaded < d.Loaded:
		problem, remedy = "lacks "+counted(d.Loaded-found.Rows, "row")+" through erasures that this state does not know", "repeat them with sluice erase"
	case found.Rows != d.Loaded || found.Loaded != d.Loaded:
		problem = fmt.Sprintf("has %d of its rows. The ledger says %d, and the receipt %d", found.Rows, found.Loaded, d.Loaded)
	}
	if problem != "" && v.isUnchanged(r) {
		v.report(FindingFailed, "batch "+r.Receipt.Batch, "%v %s: %s", route, problem, remedy)
	}
	return found.Others, nil
}

// reportUnknownLoads shows what came after a backup was taken, or from another installation.
func (v *verifier) reportUnknownLoads(where string, loads map[string]sinks.Stranger, known map[string]bool) {
	var batches []string
	for load, unknown := range loads {
		batch := unknown.Batch
		if known[load] {
			continue
		}
		// It may have been committed since the records were read, and the state keeps no load of a version that has been replaced.
		switch r, _ := v.findRecord(batch); {
		case r == nil && unknown.Withdrawn:
			batches = append(batches, batch+" (undone)")
		case r == nil, !unknown.Withdrawn && !slices.ContainsFunc(r.Deliveries, func(d *delivery) bool { return d.Load == load }):
			batches = append(batches, batch)
		}
	}
	live := slices.Clone(batches)
	batches = slices.DeleteFunc(batches, func(name string) bool {
		batch, undone := strings.CutSuffix(name, " (undone)")
		return undone && slices.Contains(live, batch) // it was replaced
	})
	slices.Sort(batches)
	if len(batches) > 0 {
		v.report(FindingWarning, where, "it has %s that this state does not know, so their people could be called again, and no opt-out reaches them: bring them in with sluice history import. Their batches are %s",
			counted(len(batches), "load"), column.List(batches))
	}
}
