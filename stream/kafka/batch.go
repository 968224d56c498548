package kafka

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"sluice/state"
	"sluice/stream"
	"sluice/stream/internal/jsonl"
	"sluice/stream/internal/source"
)

// A location is a record's.
type location struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
}

// kindAuto is that of a parcel of rows that name no batch.
const kindAuto = "cut"

// A spooledBatch is a batch from its first record until its last receipt. It is a note in the state, and a file beside it.
type spooledBatch struct {
	Number uint64 `json:"number"`
	Kind   string `json:"kind"`
	Key    string `json:"key"` // by which its records find it
	labels
	// FirstRecords has its first record in each partition, and Time the timestamp of the very first.
	FirstRecords []location `json:"firsts"`
	Time         time.Time  `json:"time"`

	Size     int64  `json:"size"` // a file's when it is whole, and that of rows so far
	SHA256   string `json:"sha256,omitempty"`
	Received spans  `json:"have,omitempty"`
	Rows     int    `json:"rows,omitempty"`
	Rejected int    `json:"rejected,omitempty"`
	Notice   notice `json:"notice,omitzero"`

	// Refusal is why it is refused. While it is open, that has been said, and it only swallows the rest of its records.
	Refusal string `json:"fault,omitempty"`
	// Order is zero while it is open, and then orders the commits.
	Order   uint64          `json:"turn,omitempty"`
	Receipt *stream.Receipt `json:"receipt,omitempty"` // once it is audited

	checker   *jsonl.Checker // which has seen its keys
	unwritten []byte         // the last of its rows
	// age is the time since its last record or, for a cut, its first. It passes only while the consumer keeps up.
	age time.Duration
}

const (
	batchKeyPrefix = "kafka/parcel/"
	progressKey    = "kafka/progress"
)

func (b *spooledBatch) checkpointKey() string { return fmt.Sprint(batchKeyPrefix, b.Number) }

func (b *spooledBatch) displayName() string { return cmp.Or(b.Batch, b.Name, b.Notice.Path) }

func (b *spooledBatch) mayRecord(batch string) bool {
	return b.Batch == batch && b.Refusal == "" && !b.isDryRun()
}

func (b *spooledBatch) isOpen() bool { return b.Order == 0 }

// waiting describes an unaudited batch for the status.
func (b *spooledBatch) waiting(reason string) stream.Pending {
	pending := stream.Pending{Via: "kafka", Name: b.displayName(), Bytes: b.Size, Waiting: reason}
	if b.Kind == kindChunk {
		pending.Bytes = b.Received.bytes()
	}
	return pending
}

// loadBatches returns the open batches, and then the closed ones in their order.
func loadBatches(store *state.Store) ([]*spooledBatch, error) {
	batches, err := source.Checkpoints[spooledBatch](store, batchKeyPrefix)
	slices.SortFunc(batches, func(x, y *spooledBatch) int { return cmp.Compare(x.Order, y.Order) })
	return batches, err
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
