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

// A location identifies a record.
type location struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
}

// kindAuto marks an automatic batch, which collects rows that have no batch header.
const kindAuto = "cut"

// A spooledBatch is a batch from its first record until its last receipt. It is stored as a
// checkpoint and a spool file. It is open while it accepts records, and closed after that.
type spooledBatch struct {
	Number uint64 `json:"number"`
	Kind   string `json:"kind"`
	Key    string `json:"key"` // identifies it among the open batches
	labels
	// FirstRecords has its first record in each partition. Time is the timestamp of the record that opened it.
	FirstRecords []location `json:"firsts"`
	Time         time.Time  `json:"time"`

	Size     int64  `json:"size"` // of the whole file, or of the rows so far
	SHA256   string `json:"sha256,omitempty"`
	Received spans  `json:"have,omitempty"`
	Rows     int    `json:"rows,omitempty"`
	Rejected int    `json:"rejected,omitempty"`
	Notice   notice `json:"notice,omitzero"`
	// Checksum is the CRC-32 of the spooled rows. A file has its SHA256 instead, and rows from state format 1 have neither.
	Checksum *uint32 `json:"crc32,omitempty"`

	// Refusal says why it is refused. If it is still open, the refusal is already queued, and further records are dropped.
	Refusal string `json:"fault,omitempty"`
	// Order is its position in the order of commits, or zero while it is open.
	Order   uint64          `json:"turn,omitempty"`
	Receipt *stream.Receipt `json:"receipt,omitempty"` // nil until it is audited

	checker   *jsonl.Checker // knows the JSON keys of its rows so far
	unwritten []byte         // rows that are not yet in the spool file
	// age is the time since its last record, or since the first for an automatic batch. It does not grow while the consumer lags.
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

// spans are half-open byte ranges, sorted and disjoint.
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
