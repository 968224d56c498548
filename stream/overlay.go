package stream

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/state"
	"sluice/stream/internal/column"
	"sluice/stream/internal/output"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

// An amendmentKind is what has happened to a row since its audit. Of several, the greatest counts.
type amendmentKind string

const (
	withdrawnQuietly amendmentKind = "quiet" // targets that have the row are not told
	withdrawn        amendmentKind = "withdrawn"
	erased           amendmentKind = "erased"
)

func (k amendmentKind) outranks(other amendmentKind) bool {
	order := []amendmentKind{"", withdrawnQuietly, withdrawn, erased}
	return slices.Index(order, k) > slices.Index(order, other)
}

// An amendment is an attachment of its batch. It names no number, so an erasure need not find it.
type amendment struct {
	Seq  uint64        `json:"seq"`
	Kind amendmentKind `json:"kind"`
	Rows []int64       `json:"rows"` // ascending, from 1
	// Picked has the erased rows that each delivery's when picked, as their cells no longer say.
	Picked map[string][]int64 `json:"picked,omitempty"`
}

const amendmentPrefix = "amendment "

// amend adds one to r, and has each target that may have loaded its rows told.
func (x *edit) amend(r *record, a amendment) {
	a.Seq = x.Seq
	data, _ := json.Marshal(a) // it has only plain values
	x.Attachments = append(x.Attachments, state.Attachment{Version: r.stored.Version, Name: fmt.Sprintf("%s%010d", amendmentPrefix, r.Amendments), Data: data})
	r.Amendments++
	for _, d := range r.Deliveries {
		if d.Begun && !d.takenBack() && a.Kind != withdrawnQuietly {
			d.Due = r.Amendments
		}
	}
	x.put(r)
}

// An overlay is all amendments of a batch. Whoever reads the stored file must lay it over the verdicts.
type overlay struct {
	amendments []amendment
	rows       []int64 // ascending
	byRow      map[int64]*amendment
}

func (e *Engine) overlayOf(r *record) (o overlay, _ error) {
	if r.Amendments == 0 {
		return o, nil
	}
	err := e.store.EachAttachment(r.stored.Version, amendmentPrefix, func(data []byte) error {
		o.amendments = append(o.amendments, amendment{})
		return json.Unmarshal(data, &o.amendments[len(o.amendments)-1])
	})
	if err == nil && len(o.amendments) != r.Amendments {
		err = fmt.Errorf("batch %s has lost some of its opt-outs: restore the state folder from a backup", r.Receipt.Batch)
	}
	o.byRow = map[int64]*amendment{}
	for i, a := range o.amendments {
		for _, row := range a.Rows {
			if a.Kind.outranks(o.kindOf(row)) {
				o.byRow[row] = &o.amendments[i]
			}
		}
	}
	o.rows = slices.Sorted(maps.Keys(o.byRow))
	return o, err
}

// kindOf returns "" for a row that is as it was audited.
func (o overlay) kindOf(row int64) amendmentKind {
	if a := o.byRow[row]; a != nil {
		return a.Kind
	}
	return ""
}

func (o overlay) isErased(row int64) bool { return o.kindOf(row) == erased }

// verdict returns a row's as it is now.
func (o overlay) verdict(row int64, tags string, ok bool) (string, bool) {
	switch o.kindOf(row) {
	case "":
		return tags, ok
	case erased:
		return rules.TagErased, false
	default:
		return rules.WithDND(tags), false
	}
}

// apply returns a run of columns, which end in audit_tags and audit_ok, as they are now.
func (o overlay) apply(first int64, columns []arrow.Array) []arrow.Array {
	ok := columns[len(columns)-1].(*array.Boolean)
	at, _ := slices.BinarySearch(o.rows, first)
	amended := o.rows[at:]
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
			now, _ := o.verdict(amended[0], string(text), flag)
			text, flag, amended = append(text[:0], now...), false, amended[1:]
		}
		tags.Append(text, len(text) == 0)
		flags.Append(flag)
	}
	return append(slices.Clone(columns[:len(columns)-2]), tags.Take(), flags.NewArray())
}

// amended returns the file with its verdicts as they are now.
func (b *storedBatch) amended(ctx context.Context) (*parquet.File, error) {
	if len(b.rows) == 0 {
		return b.file, nil
	}
	texts, ids := []string{""}, map[string]int32{"": 0}
	combinations, flags := make([]int32, 0, b.file.Rows), array.NewBooleanBuilder(memory.DefaultAllocator)
	var text []byte
	err := b.scanVerdicts(ctx, func(v verdictRun) error {
		columns := b.apply(v.first, v.columns)
		format, ok := cell.Format(columns[1]), columns[2].(*array.Boolean)
		for row := range ok.Len() {
			text = format(text[:0], row)
			id, known := ids[string(text)]
			if !known {
				id = int32(len(texts))
				ids[string(text)], texts = id, append(texts, string(text))
			}
			combinations = append(combinations, id)
			flags.Append(ok.Value(row))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	ok := flags.NewArray()
	return b.file.WithColumns(func(name string) bool { return name == column.AuditTags.Name || name == column.AuditOK.Name }, func(w *parquet.Writer) error {
		return cmp.Or(w.AddColumn(column.AuditTags, func(start, end int) arrow.Array {
			var tags table.TextBuilder
			for _, id := range combinations[start:end] {
				tags.Append([]byte(texts[id]), id == 0)
			}
			return tags.Take()
		}), w.AddColumn(column.AuditOK, func(start, end int) arrow.Array { return array.NewSlice(ok, int64(start), int64(end)) }))
	})
}

// pick returns which rows a delivery's when picked at the audit, or nil for all.
func (b *storedBatch) pick(ctx context.Context, d *delivery) ([]bool, error) {
	picked, err := output.Pick(ctx, d.Target.When, b.file)
	for _, a := range b.amendments {
		for i := 0; picked != nil && a.Kind == erased && i < len(a.Rows); i++ {
			picked[a.Rows[i]-1] = slices.Contains(a.Picked[d.place()], a.Rows[i])
		}
	}
	return picked, err
}

// notePicked takes what [pick] gave for a delivery, before the rows are blanked.
func (a *amendment) notePicked(d *delivery, picked []bool) {
	for _, row := range a.Rows {
		if picked != nil && picked[row-1] {
			if a.Picked == nil {
				a.Picked = map[string][]int64{}
			}
			a.Picked[d.place()] = append(a.Picked[d.place()], row)
		}
	}
}
