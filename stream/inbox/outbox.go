package inbox

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"

	"sluice/stream"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/wayin"
)

// answer writes the failed rows before the receipt, which says that all is there.
func (b *Inbox) answer(ctx context.Context, t taking, ticket *stream.Ticket) {
	receipt, refusal := ticket.Wait()
	if refusal != nil && ctx.Err() != nil {
		return
	}
	err := wayin.Insist(ctx, "the outbox cannot be written", func() error {
		if !receipt.Recorded() { // under a name of its own, as the id may be that of a good batch
			if strings.Contains(receipt.Error, "--replace") {
				receipt.Error += ". For a batch of its own, rename the file. To replace it, the operator runs, in the inbox: " + t.replacement(receipt.Date)
			}
			if err := b.writeReceipt(t, ".refused.json", receipt); err != nil {
				return err
			}
			return b.forget(t)
		}
		if err := b.writeFailed(ctx, t); err != nil {
			return err
		}
		if err := b.writeReceipt(t, ".receipt.json", receipt); err != nil {
			return err
		}
		t.Recorded = true
		return b.remember(t)
	})
	if err == nil && t.Recorded {
		b.follow(ctx, t, receipt.Replayed)
	}
}

func (t taking) replacement(date string) string {
	path := filepath.Join(t.Profile, t.Sender, t.aside(t.From))
	command := "sluice run '" + strings.ReplaceAll(path, "'", `'\''`) + "' --profile " + t.Profile
	if t.Sender != "" {
		command += " --sender " + t.Sender
	}
	return command + " --date " + date + " --batch " + t.Batch + " --replace"
}

// follow writes the receipt again once it is not held, and its deliveries have ended.
func (b *Inbox) follow(ctx context.Context, t taking, replayed bool) {
	_ = wayin.Insist(ctx, "the outbox cannot be written", func() error {
		first, err := b.engine().Receipt(t.Batch)
		if err != nil {
			return err
		}
		err = b.engine().Follow(ctx, first, func(r stream.Receipt) error {
			r.Replayed = replayed
			if r.Approved { // other rows may have failed this time
				if err := b.writeFailed(ctx, t); err != nil {
					return err
				}
			}
			return b.writeReceipt(t, ".receipt.json", r)
		})
		if err != nil {
			return err
		}
		return b.forget(t)
	})
}

// writeFailed answers in the sender's own kind of format, and in Parquet for what may have nested columns.
func (b *Inbox) writeFailed(ctx context.Context, t taking) error {
	_, profile, _ := b.engine().Settings().Profile(t.Profile)
	in, suffix, writing := profile.From(t.Sender).Input, ".failed.parquet", stream.Writing{}
	_, format, _ := formats.SplitName(t.From)
	_, configured, _ := formats.SplitName("." + in.Format)
	format = cmp.Or(configured, format)
	switch format {
	case formats.CSV, formats.TSV, formats.Hive:
		suffix, writing.Encoding = ".failed.csv", in.Encoding
	case formats.JSON, formats.JSONL, formats.XLSX:
		suffix = ".failed." + string(format)
	}
	if r, err := b.engine().Receipt(t.Batch); err != nil || r.Status == stream.StatusUndone || r.History || r.Purged {
		return err
	}
	export := func(out io.Writer) error {
		return b.engine().Export(ctx, t.Batch, suffix, stream.RowsFailed, writing, out)
	}
	err := b.write(t, suffix, export)
	if err != nil && stream.Classify(err).Kind == stream.Refused { // that format cannot hold them
		suffix, writing = ".failed.parquet", stream.Writing{}
		err = b.write(t, suffix, export)
	}
	return err
}

func (b *Inbox) writeReceipt(t taking, suffix string, r stream.Receipt) error {
	return b.write(t, suffix, func(out io.Writer) error {
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(r)
	})
}

func (b *Inbox) write(t taking, suffix string, content func(io.Writer) error) error {
	folder := filepath.Join(b.settings.Outbox, t.Profile, t.Sender)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	out, err := stream.CreateOutput(filepath.Join(folder, t.Batch+suffix))
	if err != nil {
		return err
	}
	defer out.Discard()
	if err := content(out); err != nil {
		return err
	}
	return out.Publish()
}
