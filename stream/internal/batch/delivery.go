package batch

import (
	"time"

	"sluice/sinks"
	"sluice/state"
	"sluice/stream/internal/settings"
)

// The values of [Delivery.Status], beside [StatusDelivering], [StatusDone] and [StatusFailed].
const (
	StatusAmending = "amending" // the rows are loaded, but an opt-out or an erasure has not reached them
	StatusRemoving = "removing"
	StatusRemoved  = "removed"
)

// A Delivery shows a batch's progress in one target.
type Delivery struct {
	Sink  string `json:"sink"`
	Table string `json:"table"`
	Lane  string `json:"lane"`
	// When it is done, Loaded, Refused and Skipped add up to Rows. Skipped rows were withdrawn or erased before they were loaded.
	Loaded  int    `json:"loaded"`
	Refused int    `json:"refused"`
	Skipped int    `json:"skipped,omitempty"`
	Rows    int    `json:"rows"`
	Status  string `json:"status"`
	Load    string `json:"load,omitempty"` // the audit_load of its rows
	Error   string `json:"error,omitempty"`
	// RefusedAll means that the load has ended, and the target has refused every row.
	RefusedAll bool `json:"refused_all,omitempty"`

	// The rest is set only while the delivery is open. Amending means that an opt-out or an erasure has not reached its loaded rows.
	Amending      bool   `json:"amending,omitempty"`
	Removed       int    `json:"removed,omitempty"`
	RowsPerSecond int    `json:"rows_per_second,omitempty"`
	SecondsLeft   int    `json:"seconds_left,omitempty"`
	Waiting       string `json:"waiting,omitempty"` // the reason
}

// Open reports whether anything is left to do.
func (d Delivery) Open() bool { return d.Status != StatusDone && d.Status != StatusRemoved }

// StatusSearching is the status of a [PendingChange] whose rows are not known yet.
const StatusSearching = "searching"

// StatusScrubbing is the status of a [PendingChange] for an erasure that a cluster's node, store or log has not finished.
const StatusScrubbing = "scrubbing"

// The values of [PendingChange.Kind].
const (
	KindWithdrawal  = "withdrawal"
	KindErasure     = "erasure"
	KindRestoration = "restoration" // of rows that an undone import had withdrawn
	KindRemoval     = "removal"     // of a whole load
)

// PendingKind returns the kind of change that a target is owed for an amendment. With "", no amendment counts for a row any more.
func PendingKind(k AmendmentKind) string {
	switch k {
	case Erased:
		return KindErasure
	case Restored, "":
		return KindRestoration
	default:
		return KindWithdrawal
	}
}

// A PendingChange is a withdrawal, an erasure or a removal that the state has recorded, and a target has not confirmed.
type PendingChange struct {
	Sink  string `json:"sink"`
	Table string `json:"table"`
	Batch string `json:"batch"`
	// Rows is how many rows may have to change. While they are being searched for, it is an estimate.
	Rows   int    `json:"rows"`
	Reason string `json:"reason"`
	// Status is that of the delivery, [StatusSearching] or [StatusScrubbing].
	Status string    `json:"status"`
	Since  time.Time `json:"since,omitzero"`
	// Hidden is for a removal. It means that the rows have left the view, and only wait to be deleted.
	Hidden bool `json:"hidden,omitempty"`
	// Kind is one of the Kind constants. A target may lack a change of each kind.
	Kind string `json:"kind"`
}

// A DeliveryState is what the state keeps about a delivery. The exact progress is in the target's ledger.
type DeliveryState struct {
	Target   settings.Target `json:"target"`
	URL      string          `json:"url"` // without its password
	Database string          `json:"database"`
	Direct   bool            `json:"direct,omitempty"`   // see [settings.Route]
	Password bool            `json:"password,omitempty"` // the URL had one

	Load string `json:"load"`
	Lane string `json:"lane"`
	Rows int    `json:"rows"`
	// Status is never [StatusFailed]. A failure sets Error, and leaves the work open.
	Status string `json:"status"`
	Error  string `json:"error,omitempty"`
	// Begun is set before the first write. Without it, no row can be in the target.
	Begun bool `json:"begun,omitempty"`
	// Presumed means that a restore has set Begun, so the load is not yet tied to its address and its shape.
	Presumed bool `json:"presumed,omitempty"`
	// Shaped is the version of the codes and the hash key that the load began with.
	Shaped string `json:"shaped,omitempty"`
	// Replaced means that the delivery belongs to an earlier version, and is kept only until its rows are removed.
	Replaced bool `json:"replaced,omitempty"`
	Loaded   int  `json:"loaded"`
	Refused  int  `json:"refused"`
	Skipped  int  `json:"skipped,omitempty"`
	// The target must get the batch's first Due amendments, and has confirmed the first Amended.
	Due     int `json:"due,omitempty"`
	Amended int `json:"amended,omitempty"`
	// Hidden means that a removal has taken the rows out of the view.
	Hidden bool `json:"hidden,omitempty"`
	// Since is when the delivery became [DeliveryState.Pending], or zero.
	Since time.Time `json:"since,omitzero"`
}

// NewDeliveries returns a delivery for each route, all under one new load id. countRows takes a route's position.
func NewDeliveries(routes []settings.Route, countRows func(route int) int) (deliveries []*DeliveryState) {
	load := sinks.NewLoadID()
	for i, r := range routes {
		rows := countRows(i)
		d := &DeliveryState{Target: r.Target, Direct: r.Direct, Load: load, Lane: r.SinkSettings.Lane(rows), Rows: rows, Status: StatusDelivering}
		d.SetAddress(r.Address)
		deliveries = append(deliveries, d)
	}
	return deliveries
}

// SetAddress records where the rows go.
func (d *DeliveryState) SetAddress(a sinks.Address) {
	d.URL, d.Database, d.Password = a.String(), a.Database(), a.HasPassword()
}

// SetCounts takes the counts from a running job, once it knows them.
func (d *DeliveryState) SetCounts(p sinks.Progress) {
	if p.Known {
		d.Loaded, d.Refused, d.Skipped = p.Loaded, p.Refused, p.Skipped
	}
	d.Hidden = d.Hidden || p.Hidden
}

// Key is unique in the state, because no version has the same table twice.
func (d *DeliveryState) Key() string { return d.Load + " " + d.place() }

func (d *DeliveryState) place() string { return d.Target.Sink + " " + d.Target.Table }

// Open reports whether anything is left to load, amend or remove.
func (d *DeliveryState) Open() bool { return d.Status == StatusDelivering || d.Pending() }

// Pending reports whether the target still has rows that must be changed or removed.
func (d *DeliveryState) Pending() bool { return d.Status == StatusRemoving || d.Amending() }

// Live reports whether the target may have rows that are meant to stay there.
func (d *DeliveryState) Live() bool { return d.Begun && !d.TakenBack() }

// TakenBack reports whether the rows are removed from the target, or are to be.
func (d *DeliveryState) TakenBack() bool {
	return d.Status == StatusRemoving || d.Status == StatusRemoved
}

// Amending reports whether the target lacks an amendment.
func (d *DeliveryState) Amending() bool { return d.Due > d.Amended && !d.TakenBack() }

// HasRefusedRows reports whether the target has refused rows that it is meant to have.
func (d *DeliveryState) HasRefusedRows() bool { return d.Refused > 0 && !d.TakenBack() }

// RefusedAll reports whether the load has ended with refused rows, and no others.
func (d *DeliveryState) RefusedAll() bool {
	return d.Status == StatusDone && d.Refused > 0 && d.Loaded == 0
}

// TakeBack marks the delivery for removal.
func (d *DeliveryState) TakeBack() {
	d.Error = ""
	if d.Begun && d.Status != StatusRemoved {
		d.Status = StatusRemoving
	} else {
		d.Status = StatusRemoved
	}
}

// ForgetRefusals returns the change that drops all the delivery's refused rows from the state.
func (d *DeliveryState) ForgetRefusals() state.RefusalChange {
	return state.RefusalChange{Delivery: d.Key(), ForgetFrom: 1}
}
