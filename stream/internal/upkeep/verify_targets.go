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
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// A usedTable is a table that the state has loaded, or that a profile names. After a restore, the second kind may have loads too.
type usedTable struct {
	route settings.Route
	// finished has the deliveries with no work left, and begun says whether any delivery has begun.
	finished []finishedDelivery
	begun    bool
}

type finishedDelivery struct {
	record *batch.Record
	*batch.DeliveryState
}

// checkTargets sends one query at a time, and none to a sink that is paused.
func (v *verifier) checkTargets(ctx context.Context, records []*batch.Record) error {
	controls, err := v.dispatcher.Controls()
	if err != nil {
		return err
	}
	byLoad := map[string]*batch.Record{}
	for _, r := range records {
		for _, d := range r.Deliveries {
			if !d.Replaced { // its rows are those of another version
				byLoad[d.Load] = r
			}
		}
	}
	down := map[string]bool{} // sinks
	for _, t := range v.usedTables(records) {
		switch sink := t.route.Sink; {
		case !t.route.Address.IsDatabase():
			v.report(FindingSkipped, "sink "+sink, "only a database's rows can be checked")
		case controls[sink].PausedAt(v.config.Now()):
			v.report(FindingSkipped, "sink "+sink, "it is paused")
		case down[sink]:
			v.report(FindingSkipped, t.route.String(), "its sink cannot be used now")
		default:
			err := v.checkTable(ctx, t, byLoad)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			down[sink] = errors.Is(err, sinks.ErrUnreachable) || errors.Is(err, sinks.ErrLogin)
			if err != nil && t.begun {
				v.report(FindingFailed, t.route.String(), "%v", err)
			} else if err != nil {
				v.report(FindingSkipped, t.route.String(), "it cannot be asked for loads that this state does not know: %v", err)
			}
		}
	}
	return nil
}

// usedTables also reports the deliveries that are still open, or whose sink is unknown.
func (v *verifier) usedTables(records []*batch.Record) (tables []*usedTable) {
	byName := map[string]*usedTable{}
	use := func(route settings.Route) *usedTable {
		if byName[route.String()] == nil {
			byName[route.String()] = &usedTable{route: route}
			tables = append(tables, byName[route.String()])
		}
		return byName[route.String()]
	}
	for _, r := range records {
		for _, d := range r.Deliveries {
			where := settings.Title(d.Target)
			if d.Status == batch.StatusDone && d.Amending() {
				v.report(FindingWarning, "batch "+r.ID(), "%s lacks an opt-out or an erasure, so that person can be called: sluice batch deliver %s goes on", where, r.ID())
			} else if d.Open() {
				v.report(FindingSkipped, "batch "+r.ID(), "its delivery to %s is still open", where)
			}
			if !d.Begun {
				continue
			}
			route, err := v.dispatcher.RouteOf(d)
			if err != nil {
				v.report(FindingFailed, where, "%v", err)
				continue
			}
			t := use(route)
			t.begun = true
			if !d.Open() {
				t.finished = append(t.finished, finishedDelivery{r, d})
			}
		}
	}
	routes, _, _ := settings.AllRoutes(v.config.Settings, "", "", "") // it fails only if there are no sinks
	for _, route := range routes {
		if route.Table != "" && route.Address.IsDatabase() {
			use(route)
		}
	}
	return tables
}

func (v *verifier) checkTable(ctx context.Context, t *usedTable, byLoad map[string]*batch.Record) error {
	viewErr := v.checkView(ctx, t.route, byLoad)
	if viewErr != nil && !errors.Is(viewErr, sinks.ErrNoView) {
		return viewErr
	}
	for _, d := range t.finished {
		if err := v.checkDelivery(ctx, d.record, d.DeliveryState, t.route, viewErr == nil); err != nil {
			return fmt.Errorf("it cannot be checked: %w", err)
		}
	}
	loads, err := sinks.Loads(ctx, t.route.SinkSettings, v.dispatcher.NewLoad(t.route, ""))
	if err != nil {
		return fmt.Errorf("its ledger cannot be read: %w", err)
	}
	v.reportUnknownLoads(t.route.String(), loads, byLoad)
	return viewErr
}

const recreateView = "create the view again as sluice sink ddl prints it"

// checkDelivery compares a delivery with its table, its ledger row and, if there is one, its view.
func (v *verifier) checkDelivery(ctx context.Context, r *batch.Record, d *batch.DeliveryState, route settings.Route, hasView bool) error {
	var amended []sinks.Amendment
	if d.Status == batch.StatusDone {
		overlay, err := v.overlay(r)
		if err != nil {
			return err
		}
		amended = amendedRows(overlay)
	}
	load := v.dispatcher.NewLoad(route, r.ID())
	load.ID = d.Load
	found, err := sinks.TakeCensus(ctx, route.SinkSettings, load, amended, false)
	if err != nil {
		return err
	}
	v.Deliveries++
	problem, remedy := "", "find what changed it, and reload it with sluice batch deliver --again"
	switch {
	case d.Status == batch.StatusRemoved && found.Rows > 0:
		problem, remedy = "still has "+repo.Plural(found.Rows, "row")+" of it after its removal", "delete those with audit_load "+d.Load
	case d.Status == batch.StatusRemoved && found.Shown > 0:
		problem, remedy = "still shows "+repo.Plural(found.Shown, "row")+" of it after its removal", recreateView
	case d.Status == batch.StatusRemoved:
	case found.Withdrawn:
		problem, remedy = "had it taken back, by an undo or a replacement that this state does not know", "repeat that here, with sluice batch undo --contacts keep"
	case !found.Ready:
		problem = fmt.Sprintf("does not show it, as the ledger says %q", cmp.Or(found.Phase, "nothing"))
	case found.Unamended > 0:
		problem, remedy = "could still call "+repo.Plural(found.Unamended, "withdrawn or erased row"), "sluice batch deliver marks them again"
	case found.Unrestored > 0:
		problem, remedy = "has "+repo.Plural(found.Unrestored, "restored row")+" still marked as withdrawn", "sluice batch deliver marks them again"
	case found.Rows == found.Loaded && found.Loaded < d.Loaded:
		problem, remedy = "lacks "+repo.Plural(d.Loaded-found.Rows, "row")+" through erasures that this state does not know", "repeat them with sluice erase"
	case found.Rows != d.Loaded || found.Loaded != d.Loaded:
		problem = fmt.Sprintf("has %d of its rows. The ledger says %d, and the receipt %d", found.Rows, found.Loaded, d.Loaded)
	case hasView && found.Rows > 0 && !found.Exact:
		problem, remedy = fmt.Sprintf("has a view that shows %d of its rows instead of its %d ok rows", found.Shown, found.OK), recreateView
	}
	if problem != "" && v.isUnchanged(r) {
		v.report(FindingFailed, "batch "+r.ID(), "%v %s: %s", route, problem, remedy)
	}
	return nil
}

// reportUnknownLoads warns about loads that came after a backup was taken, or from another installation.
func (v *verifier) reportUnknownLoads(where string, loads map[string]sinks.LedgerEntry, known map[string]*batch.Record) {
	var ids []string
	for id, load := range loads {
		if known[id] != nil {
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

// amendedRows returns how a table should have the amended rows. The rows that a delivery lacks do no harm there.
func amendedRows(o batch.Overlay) (amended []sinks.Amendment) {
	var rows []int64
	for _, a := range o.List {
		rows = append(rows, a.Rows...)
	}
	slices.Sort(rows)
	for _, row := range slices.Compact(rows) {
		if kind := o.KindOf(row); kind != batch.WithdrawnQuietly {
			amended = append(amended, sinks.Amendment{Row: row, Erased: kind == batch.Erased, Restored: !isWithdrawn(kind)})
		}
	}
	return amended
}
