package stream

import (
	"slices"

	"sluice/sinks"
	"sluice/state"
	"sluice/stream/internal/fault"
)

// The values of [Delivery.Status], beside [StatusDelivering], [StatusDone] and [StatusFailed].
const (
	StatusAmending = "amending" // it is loaded, and only [Delivery.Amending] is left
	StatusRemoving = "removing"
	StatusRemoved  = "removed"
)

// A Delivery is how far a batch has come in one target.
type Delivery struct {
	Sink  string `json:"sink"`
	Table string `json:"table"`
	Lane  string `json:"lane"`
	// Loaded, Refused and Skipped add up to Rows once it is done. Skipped rows were withdrawn before their turn, or erased.
	Loaded  int    `json:"loaded"`
	Refused int    `json:"refused"`
	Skipped int    `json:"skipped,omitempty"`
	Rows    int    `json:"rows"`
	Status  string `json:"status"`
	Load    string `json:"load,omitempty"` // its audit_load
	Error   string `json:"error,omitempty"`

	// The rest is there only while it is open. Amending means that an opt-out or an erasure has yet to reach its loaded rows.
	Amending      bool   `json:"amending,omitempty"`
	Removed       int    `json:"removed,omitempty"`
	RowsPerSecond int    `json:"rows_per_second,omitempty"`
	SecondsLeft   int    `json:"seconds_left,omitempty"`
	Waiting       string `json:"waiting,omitempty"` // why
}

// Open reports whether anything is left to do.
func (d Delivery) Open() bool { return d.Status != StatusDone && d.Status != StatusRemoved }

// A delivery is what the state keeps about one. How far it has come is the ledger's to say.
type delivery struct {
	Target   Target `json:"target"`
	URL      string `json:"url"` // without its password
	Database string `json:"database"`
	Direct   bool   `json:"direct,omitempty"` // see [route]
	Password bool   `json:"password,omitempty"`

	Load string `json:"load"`
	Lane string `json:"lane"`
	Rows int    `json:"rows"`
	// Status is never [StatusFailed]: a failure is an Error, which leaves the work open.
	Status string `json:"status"`
	Error  string `json:"error,omitempty"`
	// Begun is set before the first write, so without it no row can be in the target.
	Begun bool `json:"begun,omitempty"`
	// Shaped is the version of the codes and the key with which it began.
	Shaped string `json:"shaped,omitempty"`
	// Replaced means that it belongs to an earlier version, and is kept only until it is removed.
	Replaced bool `json:"replaced,omitempty"`
	Loaded   int  `json:"loaded"`
	Refused  int  `json:"refused"`
	Skipped  int  `json:"skipped,omitempty"`
	// The target must get the batch's first Due amendments, and is known to have the first Amended.
	Due     int `json:"due,omitempty"`
	Amended int `json:"amended,omitempty"`
}

// key is unique in the state, as no version has a table twice.
func (d *delivery) key() string { return d.Load + " " + d.place() }

func (d *delivery) place() string { return d.Target.Sink + " " + d.Target.Table }

func (d *delivery) open() bool {
	return d.Status == StatusDelivering || d.Status == StatusRemoving || d.amending()
}

func (d *delivery) takenBack() bool { return d.Status == StatusRemoving || d.Status == StatusRemoved }

func (d *delivery) amending() bool { return d.Due > d.Amended && !d.takenBack() }

func newDeliveries(routes []route, countRows func(route int) int) (deliveries []*delivery) {
	load := sinks.NewLoadID()
	for i, r := range routes {
		rows := countRows(i)
		deliveries = append(deliveries, &delivery{
			Target: r.Target, URL: r.address.String(), Database: r.address.Database(), Direct: r.direct, Password: r.address.HasPassword(),
			Load: load, Lane: r.settings.Lane(rows), Rows: rows, Status: StatusDelivering,
		})
	}
	return deliveries
}

// takeBack marks the delivery for removal.
func (d *delivery) takeBack() {
	d.Error = ""
	if d.Begun && d.Status != StatusRemoved {
		d.Status = StatusRemoving
	} else {
		d.Status = StatusRemoved
	}
}

// takeBack marks all deliveries of r, which may be nil, for removal, and returns the end of their refused rows.
func (r *record) takeBack() (changes []state.RefusalChange) {
	if r == nil {
		return nil
	}
	for _, d := range r.Deliveries {
		d.takeBack()
		if d.Begun {
			changes = append(changes, state.RefusalChange{Delivery: d.key(), ForgetFrom: 1})
		}
	}
	return changes
}

// leftovers returns the deliveries that a replacement inherits from r, which may be nil, after takeBack.
func (r *record) leftovers() (left []*delivery) {
	if r == nil {
		return nil
	}
	for _, d := range r.Deliveries {
		d.Replaced = true
		if d.open() {
			left = append(left, d)
		}
	}
	return left
}

func (r *record) hasOpenDelivery() bool { return slices.ContainsFunc(r.Deliveries, (*delivery).open) }

func (r *record) hasAmendingDelivery() bool {
	return slices.ContainsFunc(r.Deliveries, (*delivery).amending)
}

func (r *record) findDelivery(key string) *delivery {
	if at := slices.IndexFunc(r.Deliveries, func(d *delivery) bool { return d.key() == key }); at >= 0 {
		return r.Deliveries[at]
	}
	return nil
}

// checkTakeBack says what an undo or a replacement of r, which may be nil, still needs.
func (e *Engine) checkTakeBack(r *record, contacts string) error {
	if r == nil {
		return nil
	}
	for _, d := range r.Deliveries {
		if d.Begun && !d.Replaced && contacts == "" && r.Receipt.Status != StatusUndone {
			return fault.Usagef("rows of batch %s have gone to %s, so people may have been called: pass --contacts keep to leave their cool-down on, or --contacts free if nobody was",
				r.Receipt.Batch, d.Target.Sink)
		}
		if _, err := e.routeOf(d); err != nil && d.Begun && d.Status != StatusRemoved {
			return err
		}
	}
	return nil
}

// routeOf finds the password that the state does not keep.
func (e *Engine) routeOf(d *delivery) (r route, err error) {
	sink := d.Target.Sink
	if _, configured := e.settings.Sinks[sink]; d.Direct || !configured {
		sink = e.loginFor(d)
		if sink == "" {
			return r, fault.Usagef("the password of %s is not stored: give that URL again, with --sink", d.URL)
		}
	}
	r, err = e.settings.findSink(sink)
	name := r.Sink
	r.Target, r.Sink = d.Target, name
	return r, err
}

// routesOf is for new deliveries to the same targets.
func (e *Engine) routesOf(deliveries []*delivery) (routes []route, _ error) {
	for _, d := range deliveries {
		r, err := e.routeOf(d)
		if err != nil {
			return nil, err
		}
		r.direct = d.Direct
		routes = append(routes, r)
	}
	return routes, nil
}

func (e *Engine) loginFor(d *delivery) string {
	if given, err := sinks.ParseAddress(e.settings.Login); err == nil && given.Database() == d.Database {
		return e.settings.Login
	}
	for _, s := range e.settings.Sinks {
		if configured, _ := sinks.ParseAddress(s.URL); configured.String() == d.URL {
			return s.URL
		}
	}
	if login := e.dispatcher.login(d.URL); login != "" || d.Password {
		return login
	}
	return d.URL
}

// receipt returns r's, with its deliveries as they stand now.
func (e *Engine) receipt(r *record) Receipt {
	receipt := e.briefReceipt(r)
	receipt.Report = e.reportOf(r)
	return receipt
}

// briefReceipt lacks the roll-up.
func (e *Engine) briefReceipt(r *record) Receipt {
	receipt := r.Receipt
	receipt.Deliveries = []Delivery{}
	for _, d := range r.Deliveries {
		shown := e.describe(r, d)
		receipt.Deliveries = append(receipt.Deliveries, shown)
		if d.Error != "" && receipt.Error == "" {
			receipt.Error = d.Target.title() + ": " + d.Error
		}
		if receipt.Status == StatusDone && d.open() {
			receipt.Status = StatusDelivering
		}
	}
	if receipt.Status == StatusDelivering && receipt.Error != "" {
		receipt.Status = StatusFailed
	}
	return receipt
}

// awaitsRemoval reports whether an earlier version is still in a target.
func (r *record) awaitsRemoval() bool {
	return slices.ContainsFunc(r.Deliveries, func(d *delivery) bool { return d.Replaced })
}

func (e *Engine) describe(r *record, d *delivery) Delivery {
	batch := r.Receipt.Batch
	shown := Delivery{Sink: d.Target.Sink, Table: d.Target.Table, Lane: d.Lane, Loaded: d.Loaded, Refused: d.Refused, Rows: d.Rows, Status: d.Status, Load: d.Load, Error: d.Error}
	shown.Skipped, shown.Amending = d.Skipped, d.amending()
	if shown.Amending && d.Status == StatusDone {
		shown.Status = StatusAmending
	}
	switch running, busy := e.dispatcher.find(batch, d.key()); {
	case d.Error != "":
		shown.Status = StatusFailed
	case !d.open():
	case running != nil:
		shown.show(running.job.Progress())
	case busy && r.awaitsRemoval():
		shown.Waiting = "for the earlier version to be removed"
	default:
		shown.Waiting = "stopped: sluice batch deliver " + batch + " goes on"
	}
	return shown
}

func (d *Delivery) show(p sinks.Progress) {
	if p.Known {
		d.Loaded, d.Refused, d.Skipped, d.Removed = p.Loaded, p.Refused, p.Skipped, p.Removed
	}
	left := d.Rows - d.Loaded - d.Refused - d.Skipped
	if d.Status == StatusRemoving {
		left = d.Loaded - d.Removed
	}
	d.RowsPerSecond, d.Waiting = p.RowsPerSecond, p.Waiting
	if p.RowsPerSecond > 0 {
		d.SecondsLeft = (left + p.RowsPerSecond - 1) / p.RowsPerSecond
	}
}
