package kafka

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"sluice/state"
	"sluice/stream"
	"sluice/stream/internal/jsonl"
	"sluice/stream/internal/wayin"
)

// A place is a record's.
type place struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
}

// kindCut is that of a parcel of rows that name no batch.
const kindCut = "cut"

// A parcel is a batch from its first record until its last receipt. It is a note in the state, and a file beside it.
type parcel struct {
	Number uint64 `json:"number"`
	Kind   string `json:"kind"`
	Key    string `json:"key"` // by which its records find it
	labels
	// Firsts has its first record in each partition, and Time the timestamp of the very first.
	Firsts []place   `json:"firsts"`
	Time   time.Time `json:"time"`

	Size     int64  `json:"size"` // a file's when it is whole, and that of rows so far
	SHA256   string `json:"sha256,omitempty"`
	Have     spans  `json:"have,omitempty"`
	Rows     int    `json:"rows,omitempty"`
	Rejected int    `json:"rejected,omitempty"`
	Notice   notice `json:"notice,omitzero"`

	// Fault is why it is refused. While it is open, that has been said, and it only swallows the rest of its records.
	Fault string `json:"fault,omitempty"`
	// Turn is zero while it is open, and then orders the commits.
	Turn    uint64          `json:"turn,omitempty"`
	Receipt *stream.Receipt `json:"receipt,omitempty"` // once it is audited

	checker   *jsonl.Checker // which has seen its keys
	unwritten []byte         // the last of its rows
	// age is the time since its last record or, for a cut, its first. It passes only while the consumer keeps up.
	age time.Duration
}

const (
	parcelNotes  = "kafka/parcel/"
	progressNote = "kafka/progress"
)

func (p *parcel) note() string { return fmt.Sprint(parcelNotes, p.Number) }

func (p *parcel) title() string { return cmp.Or(p.Batch, p.Name, p.Notice.Path) }

func (p *parcel) mayRecord(batch string) bool {
	return p.Batch == batch && p.Fault == "" && !p.isDryRun()
}

func (p *parcel) spooled() int64 {
	switch {
	case p.Fault != "" && p.Turn == 0, p.Receipt != nil:
		return 0
	case p.Kind == kindChunk:
		return p.Have.bytes()
	}
	return p.Size
}

// loadParcels returns those that are open, and then the others in their turns.
func loadParcels(store *state.Store) ([]*parcel, error) {
	parcels, err := wayin.Notes[*parcel](store, parcelNotes)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(parcels, func(a, b *parcel) int { return cmp.Compare(a.Turn, b.Turn) })
	return parcels, nil
}

// spans are ranges of bytes, each from its start to before its end, in order and apart.
type spans [][2]int64

func (s spans) with(start, end int64) spans {
	from, _ := slices.BinarySearchFunc(s, start, func(span [2]int64, at int64) int { return cmp.Compare(span[1], at) })
	to := from
	for ; to < len(s) && s[to][0] <= end; to++ {
		start, end = min(start, s[to][0]), max(end, s[to][1])
	}
	return slices.Replace(s, from, to, [2]int64{start, end})
}

func (s spans) bytes() (sum int64) {
	for _, span := range s {
		sum += span[1] - span[0]
	}
	return sum
}
