package batch

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
	"sluice/state"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/naming"
	"sluice/stream/internal/settings"
)

// BatchOptions are the choices that a sender has, however the batch arrives. Every field is optional.
type BatchOptions struct {
	Profile  string
	Sender   string
	Batch    string // the id
	Date     string
	Replace  bool
	Contacts string // [ContactsFree] or [ContactsKeep], with Replace
	DryRun   bool
	// Correct is a strict Replace. The batch must exist, the list must have rows, and the batch keeps its profile, sender and date unless they are given.
	Correct bool
}

// Validate checks what can be checked without the settings.
func (o BatchOptions) Validate() error {
	if err := naming.CheckBatchID(o.Batch); o.Batch != "" && err != nil {
		return fault.Code("bad_batch_id", "limit", naming.MaxBatchID).Usagef("--batch: %v", err)
	}
	if err := naming.CheckName(o.Sender); o.Sender != "" && err != nil {
		return fault.Code("bad_sender", "limit", naming.MaxName).Usagef("--sender: %v", err)
	}
	if o.Contacts != "" && !o.Replace && !o.Correct {
		return fault.Code("bad_request").Usagef("--contacts is about the version that is replaced: add --replace, or leave it out")
	}
	return CheckContacts(o.Contacts)
}

// What an undo or a replacement does with the old version's contacts.
// Without a choice they are freed, unless an earlier undo kept them.
const (
	ContactsFree = "free"
	ContactsKeep = "keep"
)

// CheckContacts refuses any choice but free, keep and none.
func CheckContacts(choice string) error {
	if choice != "" && choice != ContactsFree && choice != ContactsKeep {
		return fault.Usagef("--contacts is %q: it must be %s or %s", choice, ContactsFree, ContactsKeep)
	}
	return nil
}

// A Record is what the state keeps about a batch.
type Record struct {
	Receipt Receipt           `json:"receipt"`
	Profile *settings.Profile `json:"profile,omitempty"` // as it was at the audit
	// Content is equal for two calls that bring the same batch.
	Content string `json:"content"`
	// Reading differs if the same content was read in another way.
	Reading string `json:"reading,omitempty"`
	Token   string `json:"token,omitempty"` // see [input.Arrival]
	Parts   int    `json:"parts,omitempty"` // how many files it came in
	// SharedKeys names the columns that only repeat the path of its folder. A table need not have them.
	SharedKeys []string         `json:"shared_keys,omitempty"`
	Deliveries []*DeliveryState `json:"deliveries,omitempty"`
	Held       *Hold            `json:"held,omitempty"`
	// Typed is as in [Hold].
	Typed bool `json:"typed,omitempty"`
	// Pool is the version of the batch that a top-up has drawn from.
	Pool uint64 `json:"pool,omitempty"`
	// KeptContacts means that an undo has left the contacts in place. Results may have freed them all, so their count cannot tell.
	KeptContacts bool `json:"kept_contacts,omitempty"`
	// Amendments is how many amendments are attached to the batch.
	Amendments int `json:"amendments,omitempty"`
	// Replaces means that this version took the place of an earlier one.
	Replaces bool `json:"replaces,omitempty"`
	// ReloadedSink names a sink that had rows before they were loaded again. Its people may have been called.
	ReloadedSink string `json:"reloaded_sink,omitempty"`

	// Stored is the state's entry that holds this record. It names the version and the stored file.
	Stored state.Batch `json:"-"`
}

// A Hold is what the approval of a held batch needs, beside the profile.
type Hold struct {
	Targets   []*DeliveryState `json:"targets,omitempty"`
	DateGiven bool             `json:"date_given,omitempty"`
	Contacts  string           `json:"contacts,omitempty"` // the choice for the version that it would replace
	Typed     bool             `json:"typed,omitempty"`    // the list's format had numbers as well as text
}

// HeldID returns the id under which a held replacement is stored, while the old version keeps its own. No user's id has an @.
func HeldID(id string) string { return id + "@held" }

// Decode reads the record in one of the state's entries.
func Decode(stored state.Batch) (*Record, error) {
	r := &Record{Stored: stored}
	return r, json.Unmarshal(stored.Record, r)
}

// ID returns the id that users know the batch by.
func (r *Record) ID() string { return r.Receipt.Batch }

// Day returns the batch's date.
func (r *Record) Day() arrow.Date32 {
	date, _ := time.Parse(time.DateOnly, r.Receipt.Date) // sluice wrote it
	return cell.DayOf(date)
}

// Status returns the batch's status, given how its deliveries stand.
func (r *Record) Status() string {
	switch {
	case r.Receipt.Status != StatusDone || !r.HasOpenDelivery():
		return r.Receipt.Status
	case slices.ContainsFunc(r.Deliveries, func(d *DeliveryState) bool { return d.Error != "" }):
		return StatusFailed
	}
	return StatusDelivering
}

// HoldsRows reports whether a top-up keeps its rows out of their pool. An undo that frees the contacts returns them.
func (r *Record) HoldsRows() bool { return r.Receipt.Status != StatusUndone || r.KeptContacts }

// HasFile reports whether the batch's rows are stored.
func (r *Record) HasFile() bool { return r.Stored.File != 0 }

// MayLackContacts reports whether some of the batch's contacts may be gone, if all up to a day have been purged.
// Results can move a contact back, but never to before the batch's date or commit.
func (r *Record) MayLackContacts(lastPurged arrow.Date32) bool {
	return min(r.Day(), cell.DayOf(r.Receipt.Committed)) <= lastPurged
}

// HasRows reports whether any row of the batch is stored, or live in a target.
func (r *Record) HasRows() bool {
	return r.HasFile() || slices.ContainsFunc(r.Deliveries, (*DeliveryState).Live)
}

// DeliveredTo returns a sink that has ever had rows of this version, or "".
func (r *Record) DeliveredTo() string {
	if at := slices.IndexFunc(r.Deliveries, func(d *DeliveryState) bool { return d.Begun && !d.Replaced }); at >= 0 {
		return r.Deliveries[at].Target.Sink
	}
	return r.ReloadedSink
}

// Encode brings Stored up to date, for a commit at a time.
func (r *Record) Encode(now time.Time) (err error) {
	for _, d := range r.Deliveries {
		if !d.Pending() {
			d.Since = time.Time{}
		} else if d.Since.IsZero() {
			d.Since = now
		}
	}
	r.Stored.Open = r.HasOpenDelivery()
	r.Stored.Record, err = json.Marshal(r)
	return err
}

// CheckReplay refuses a batch that comes under r's id but differs from r.
func (r *Record) CheckReplay(again *Record, dateGiven bool) error {
	difference, cause := "", fault.Code("batch_id_taken", "batch", r.ID())
	switch first := r.Receipt; {
	case first.Status == StatusUndone:
		difference, cause = "was undone", fault.Code("batch_undone", "batch", r.ID())
	case r.Content != again.Content && r.Reading == again.Reading && r.Parts != again.Parts && r.Parts > 0:
		difference = fmt.Sprintf("was recorded with the same numbers, but from %d files and not %d, so its other cells cannot be compared", r.Parts, again.Parts)
	case r.Content != again.Content:
		difference = "was recorded with other content"
	case first.Profile != again.Receipt.Profile:
		difference = fmt.Sprintf("was recorded with the profile %q", first.Profile)
	case r.Reading != again.Reading && !readAlike(r, again):
		cause = fault.Code("submitted_differently", "batch", r.ID())
		difference = "was read with another phone column, encoding or country"
	case dateGiven && first.Date != again.Receipt.Date:
		difference = "was recorded with the date " + first.Date
	default:
		return nil
	}
	return cause.Refusef("batch %s %s: pass --replace to put this in its place, or choose another --batch", r.ID(), difference)
}

// readAlike reports whether two records of the same bytes were read with the same settings.
// If their numbers differ even so, a later release cleans some cell in another way, and the first receipt stands.
func readAlike(a, b *Record) bool {
	if a.Profile == nil || b.Profile == nil || a.Receipt.File != b.Receipt.File {
		return false
	}
	return a.Profile.Phone == b.Profile.Phone && reflect.DeepEqual(a.Profile.Input, b.Profile.Input) && maps.Equal(a.Profile.Rename, b.Profile.Rename)
}

// VersionsToFree returns the versions whose contacts must be freed when r, which may be nil, is replaced or undone.
func (r *Record) VersionsToFree(choice string) []uint64 {
	if r == nil || choice == ContactsKeep || choice == "" && r.Receipt.Status == StatusUndone {
		return nil
	}
	return []uint64{r.Stored.Version}
}

// Inherit copies a held batch's identity to its approved version, so that sending the list again is a replay.
func (r *Record) Inherit(held *Record) {
	r.Content, r.Reading, r.Token = held.Content, held.Reading, held.Token
	r.Parts, r.SharedKeys = held.Parts, held.SharedKeys
	r.Receipt.File, r.Receipt.SHA256, r.Receipt.Rejected = held.Receipt.File, held.Receipt.SHA256, held.Receipt.Rejected
	r.Receipt.Approved = true
}

// Targets returns the deliveries that r has, or will have once it is approved.
func (r *Record) Targets() []*DeliveryState {
	if r.Held != nil {
		return r.Held.Targets
	}
	return r.Deliveries
}

// TakeBack marks all deliveries of r, which may be nil, for removal. It returns the changes that forget their refused rows.
func (r *Record) TakeBack() (changes []state.RefusalChange) {
	if r == nil {
		return nil
	}
	for _, d := range r.Deliveries {
		d.TakeBack()
		if d.Begun {
			changes = append(changes, d.ForgetRefusals())
		}
	}
	return changes
}

// Supersede marks the deliveries of r, which may be nil, as replaced, and returns those that are still to be removed.
// Call [Record.TakeBack] first.
func (r *Record) Supersede() (left []*DeliveryState) {
	if r == nil {
		return nil
	}
	for _, d := range r.Deliveries {
		d.Replaced = true
		if d.Open() {
			left = append(left, d)
		}
	}
	return left
}

// HasOpenDelivery reports whether any target has work left.
func (r *Record) HasOpenDelivery() bool {
	return slices.ContainsFunc(r.Deliveries, (*DeliveryState).Open)
}

// HasAmendingDelivery reports whether any target lacks an amendment.
func (r *Record) HasAmendingDelivery() bool {
	return slices.ContainsFunc(r.Deliveries, (*DeliveryState).Amending)
}

// AwaitsRemoval reports whether an earlier version is still in a target.
func (r *Record) AwaitsRemoval() bool {
	return slices.ContainsFunc(r.Deliveries, func(d *DeliveryState) bool { return d.Replaced })
}

// FindDelivery returns the delivery with a [DeliveryState.Key], or nil.
func (r *Record) FindDelivery(key string) *DeliveryState {
	if at := slices.IndexFunc(r.Deliveries, func(d *DeliveryState) bool { return d.Key() == key }); at >= 0 {
		return r.Deliveries[at]
	}
	return nil
}
