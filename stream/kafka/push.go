package kafka

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/sinks/broker"
	"sluice/stream"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

const chunkBytes = 512 << 10

// PushOptions describe the batch, and how [Push] reports on it.
type PushOptions struct {
	stream.BatchOptions
	Wait bool // for the receipt
	// Progress, if not nil, is called with the size of each chunk that the brokers acknowledge.
	Progress func(bytes int)
	// Sent, if not nil, is called when they have acknowledged all chunks.
	Sent func(Pushed)
}

// Pushed describes a file that has been sent.
type Pushed struct {
	Batch  string `json:"batch,omitempty"`
	File   string `json:"file"`
	Topic  string `json:"topic"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
}

// Push sends a file in chunks to the first of the topics. With Wait it returns the receipt.
func Push(ctx context.Context, settings Settings, path string, o PushOptions) (*stream.Receipt, error) {
	parts, _, done, err := stream.OpenParts(ctx, stream.Arrival{Name: path}, table.Widest())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	defer done() //nolint:errcheck // the service checks the SHA-256
	file := parts[0]
	if file.Folder != "" {
		return nil, fault.Usagef("%s is a folder: announce it with a notice, or make one file of it with sluice convert", path)
	}
	var batchBytes atomic.Int32
	batchBytes.Store(broker.DefaultBatchBytes)
	client, err := settings.Cluster().Connect(kgo.ProducerBatchMaxBytesFn(func(string) int32 { return batchBytes.Load() }),
		kgo.MaxBufferedBytes(32<<20), kgo.RecordDeliveryTimeout(time.Minute), kgo.ProducerLinger(0),
		kgo.ProducerBatchCompression(compressionFor(path)), kgo.FetchMaxWait(time.Second), kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{}))
	if err != nil {
		return nil, fault.Usagef("kafka: %v", err)
	}
	disconnect := sync.OnceFunc(client.Close)
	defer disconnect()
	defer context.AfterFunc(ctx, disconnect)()
	checked := make(chan error, 1)
	go func() { checked <- checkTopics(ctx, client, settings, o.Wait, &batchBytes) }()
	hash := sha256.New()
	_, err = io.CopyBuffer(hash, io.NewSectionReader(file, 0, file.Size()), make([]byte, chunkBytes))
	topicsErr := <-checked
	if err := cmp.Or(topicsErr, err); err != nil {
		return nil, err
	}
	pushed := Pushed{o.Batch, filepath.Base(path), settings.Topics[0], file.Size(), fmt.Sprintf("%x", hash.Sum(nil))}
	l := labels{Batch: o.Batch, Profile: o.Profile, Sender: o.Sender, Date: cmp.Or(o.Date, stream.PathDate(path)), Name: pushed.File, Contacts: o.Contacts, Transfer: rand.Text()}
	l.Replace, l.DryRun = flagHeader(o.Replace), flagHeader(o.DryRun)
	if err := sendChunks(ctx, client, file, pushed, l, int(batchBytes.Load()), o.Progress); broker.TooLarge(err) {
		return nil, fault.Usagef("the chunks are too large for the topic %s: raise its max.message.bytes, or give the user DescribeConfigs on it, so that push can fit them", pushed.Topic)
	} else if err != nil {
		return nil, fmt.Errorf("%s was not sent completely (%w): push it again", path, cmp.Or(ctx.Err(), err))
	}
	if o.Sent != nil {
		o.Sent(pushed)
	}
	if !o.Wait {
		return nil, nil
	}
	return awaitReceipt(ctx, client, settings.Receipts, l.Transfer)
}

func compressionFor(path string) kgo.CompressionCodec {
	if slices.Contains([]string{".parquet", ".pq", ".xlsx", ".gz", ".zst"}, filepath.Ext(path)) {
		return kgo.NoCompression()
	}
	return kgo.SnappyCompression()
}

// checkTopics creates no topic, because a file sent to a mistyped one would be lost. With wait, it subscribes to the receipts.
// It lowers batchBytes to the topic's limit, if the sender may read that.
func checkTopics(ctx context.Context, client *kgo.Client, settings Settings, wait bool, batchBytes *atomic.Int32) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := client.Ping(ctx)
	if err == nil {
		_, err = broker.Describe(ctx, client, settings.Topics[0])
	}
	if err == nil {
		most, _ := broker.BatchBytes(ctx, client, settings.Topics[0])
		batchBytes.Store(min(most, broker.DefaultBatchBytes))
	}
	if err == nil && wait {
		var ends kadm.ListedOffsets
		if _, err = broker.Describe(ctx, client, settings.Receipts); err == nil {
			ends, err = checkResponse(kadm.NewClient(client).ListEndOffsets(ctx, settings.Receipts))
		}
		client.AddConsumePartitions(ends.KOffsets())
	}
	switch {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return fault.Usagef("%v Check its name, or start sluice serve, which creates it", err)
	case broker.Lasting(err):
		return fault.Usagef("%v %s", err, checkLogin)
	case err != nil:
		return fault.New(fault.Failed, "the brokers cannot be reached (%v): check their addresses, and tls and sasl", err)
	}
	return nil
}

func sendChunks(ctx context.Context, client *kgo.Client, file io.ReaderAt, pushed Pushed, l labels, batchBytes int, progress func(int)) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	headers := append(l.headers(), header("kind", kindChunk), header("size", pushed.Bytes), header("sha256", pushed.SHA256))
	overhead := broker.RecordBytes(&kgo.Record{Key: []byte(l.Batch), Headers: append(slices.Clip(headers), header("offset", pushed.Bytes))})
	size := int64(min(chunkBytes, batchBytes-overhead))
	if size < 1 {
		return kerr.MessageTooLarge
	}
	spare := make(chan []byte, 128)
	for offset := int64(0); (offset < pushed.Bytes || offset == 0) && ctx.Err() == nil; offset += size {
		var chunk []byte
		select {
		case chunk = <-spare:
		default:
			chunk = make([]byte, size)
		}
		chunk = chunk[:min(size, pushed.Bytes-offset)]
		if _, err := file.ReadAt(chunk, offset); err != nil {
			return err
		}
		record := &kgo.Record{Topic: pushed.Topic, Value: chunk, Headers: append(slices.Clip(headers), header("offset", offset))}
		if l.Batch != "" {
			record.Key = []byte(l.Batch)
		}
		client.Produce(ctx, record, func(_ *kgo.Record, err error) {
			select {
			case spare <- chunk:
			default: // many small chunks can be in flight
			}
			if err != nil {
				fail(err)
			} else if progress != nil {
				progress(len(chunk))
			}
		})
	}
	err := client.Flush(context.WithoutCancel(ctx))
	return cmp.Or(context.Cause(ctx), err)
}

func awaitReceipt(ctx context.Context, client *kgo.Client, topic, transfer string) (*stream.Receipt, error) {
	for {
		fetches := client.PollFetches(ctx)
		for r := range fetches.RecordsAll() {
			var receipt stream.Receipt
			if e, _ := readEnvelope(r.Headers); e.Transfer == transfer && json.Unmarshal(r.Value, &receipt) == nil {
				return &receipt, nil
			}
		}
		if err := cmp.Or(ctx.Err(), fetches.Err()); err != nil {
			return nil, fault.New(fault.Failed, "the file is in Kafka, and no receipt has come to %s yet (%v): check that sluice serve is running", topic, err)
		}
	}
}
