package batch

import (
	"maps"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/stream/internal/table"
)

// An AmendmentKind is what has happened to a row since its audit.
type AmendmentKind string

// The kinds of amendment, from the weakest to the strongest.
const (
	WithdrawnQuietly AmendmentKind = "quiet" // targets that have the row are not told
	Withdrawn        AmendmentKind = "withdrawn"
	Erased           AmendmentKind = "erased"
)

// Restored is the kind of amendment that cancels a withdrawal. It never cancels an erasure.
const Restored AmendmentKind = "restored"

// ErasedReason is the reason on an erased person's DND entry. It also replaces a database's reason for refusing their row.
const ErasedReason = "erased"

// Outranks reports whether k is stronger than other. Of a row's amendments, the strongest counts.
func (k AmendmentKind) Outranks(other AmendmentKind) bool {
	order := []AmendmentKind{"", WithdrawnQuietly, Withdrawn, Erased}
	return slices.Index(order, k) > slices.Index(order, other)
}

// An Amendment changes the verdict of some rows after their audit. It holds no phone number, so an erasure can leave it alone.
type Amendment struct {
	Seq  uint64        `json:"seq"`
	Kind AmendmentKind `json:"kind"`
	Rows []int64       `json:"rows"` // ascending, from 1
	// Cause is the Seq of the commit that called for it, such as an import's. It is Seq or earlier.
	Cause uint64 `json:"cause,omitempty"`
	// Tags has the audit's tags of the rows that have any. They are needed once the stored file is gone.
	Tags map[int64]string `json:"tags,omitempty"`
	// Picked has, for each target, the erased rows that matched its "when" condition. Their blank cells no longer show that.
	Picked map[string][]int64 `json:"picked,omitempty"`
}

// SavePicked records which of the amendment's rows match a delivery's "when" condition. picked must be from before they are blanked.
func (a *Amendment) SavePicked(d *DeliveryState, picked []bool) {
	for _, row := range a.Rows {
		if picked != nil && picked[row-1] {
			if a.Picked == nil {
				a.Picked = map[string][]int64{}
			}
			a.Picked[d.place()] = append(a.Picked[d.place()], row)
		}
	}
}

// AddAmendment counts a new amendment, and makes it due at each target that may have loaded rows.
func (r *Record) AddAmendment(kind AmendmentKind) {
	r.Amendments++
	for _, d := range r.Deliveries {
		if d.Begun && !d.TakenBack() && kind != WithdrawnQuietly {
			d.Due = r.Amendments
		}
	}
}

// An Overlay is all amendments of a batch. The stored file keeps the audit's verdicts, so every reader must apply the overlay.
type Overlay struct {
	List  []Amendment
	Rows  []int64 // all that are amended, ascending
	byRow map[int64]*Amendment
}

// NewOverlay takes a batch's amendments in the order of their commits.
func NewOverlay(list []Amendment) Overlay {
	o := Overlay{List: list, byRow: map[int64]*Amendment{}}
	for i, a := range list {
		for _, row := range a.Rows {
			if a.Kind == Restored && o.KindOf(row) != Erased {
				delete(o.byRow, row)
			} else if a.Kind.Outranks(o.KindOf(row)) {
				o.byRow[row] = &list[i]
			}
		}
	}
	o.Rows = slices.Sorted(maps.Keys(o.byRow))
	return o
}

// Due returns the rows that a target must change if it has applied the first so many amendments, in ascending order.
func (o Overlay) Due(applied int) (rows []int64) {
	for _, a := range o.List[min(applied, len(o.List)):] {
		if a.Kind != WithdrawnQuietly {
			rows = append(rows, a.Rows...)
		}
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

// IsDue reports whether a row is among those of [Overlay.Due].
func (o Overlay) IsDue(row int64, applied int) bool {
	return slices.ContainsFunc(o.List[min(applied, len(o.List)):], func(a Amendment) bool {
		_, has := slices.BinarySearch(a.Rows, row)
		return has && a.Kind != WithdrawnQuietly
	})
}

// Of returns the amendment that counts for a row, or nil.
func (o Overlay) Of(row int64) *Amendment { return o.byRow[row] }

// KindOf returns "" for a row that is as it was audited.
func (o Overlay) KindOf(row int64) AmendmentKind {
	if a := o.byRow[row]; a != nil {
		return a.Kind
	}
	return ""
}

// Verdict takes a row's verdict from the audit, and returns its verdict now.
func (o Overlay) Verdict(row int64, tags string, ok bool) (string, bool) {
	switch o.KindOf(row) {
	case "":
		return tags, ok
	case Erased:
		return rules.TagErased, false
	default:
		return rules.WithDND(tags), false
	}
}

// Apply returns columns with their verdicts as they are now. The columns start at row first, and end in audit_tags and audit_ok.
func (o Overlay) Apply(first int64, columns []arrow.Array) []arrow.Array {
	ok := columns[len(columns)-1].(*array.Boolean)
	at, _ := slices.BinarySearch(o.Rows, first)
	amended := o.Rows[at:]
	if len(amended) == 0 || amended[0] >= first+int64(ok.Len()) {
		return columns
	}
	var tags table.TextBuilder
	var text []byte
	flags, format := array.NewBooleanBuilder(memory.DefaultAllocator), cell.Format(columns[len(columns)-2])
	for row := range ok.Len() {
		flag := ok.Value(row)
		text = format(text[:0], row)
		if len(amended) > 0 && amended[0] == first+int64(row) {
			now, _ := o.Verdict(amended[0], string(text), flag)
			text, flag, amended = append(text[:0], now...), false, amended[1:]
		}
		tags.Append(text, len(text) == 0)
		flags.Append(flag)
	}
	return append(slices.Clone(columns[:len(columns)-2]), tags.Take(), flags.NewArray())
}

// RestorePicked corrects picked for the erased rows, from what [Amendment.SavePicked] recorded.
func (o Overlay) RestorePicked(d *DeliveryState, picked []bool) {
	for _, a := range o.List {
		if picked != nil && a.Kind == Erased {
			for _, row := range a.Rows {
				picked[row-1] = slices.Contains(a.Picked[d.place()], row)
			}
		}
	}
}
