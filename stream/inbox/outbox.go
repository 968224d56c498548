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
func (b *Inbox) answer(ctx context.Context, f claimedFile, ticket *stream.Ticket) {
	receipt, refusal := ticket.Wait()
	if refusal != nil && ctx.Err() != nil {
		return
	}
	err := wayin.Insist(ctx, "the outbox cannot be written", func() error {
		if !receipt.Recorded() { // under a name of its own, as the id may be that of a good batch
			if strings.Contains(receipt.Error, "--replace") {
				receipt.Error += ". For a batch of its own, rename the file. To replace it, the operator runs, in the inbox: " + f.replaceCommand(receipt.Date)
			}
			if err := b.writeReceipt(f, ".refused.json", receipt); err != nil {
				return err
			}
			return b.release(f)
		}
		if err := b.writeFailed(ctx, f); err != nil {
			return err
		}
		if err := b.writeReceipt(f, ".receipt.json", receipt); err != nil {
			return err
		}
		f.Recorded = true
		return b.checkpoint(f)
	})
	if err == nil && f.Recorded {
		b.follow(ctx, f, receipt.Replayed)
	}
}

func (f claimedFile) replaceCommand(date string) string {
	path := filepath.Join(f.Profile, f.Sender, f.takenPath(f.From))
	command := "sluice run '" + strings.ReplaceAll(path, "'", `'\''`) + "' --profile " + f.Profile
	if f.Sender != "" {
		command += " --sender " + f.Sender
	}
	return command + " --date " + date + " --batch " + f.Batch + " --replace"
}

// follow writes the receipt again once it is not held, and its deliveries have ended.
func (b *Inbox) follow(ctx context.Context, f claimedFile, replayed bool) {
	_ = wayin.Insist(ctx, "the outbox cannot be written", func() error {
		first, err := b.engine().Receipt(f.Batch)
		if err != nil {
			return err
		}
		err = b.engine().Follow(ctx, first, func(r stream.Receipt) error {
			r.Replayed = replayed
			if r.Approved { // other rows may have failed this time
				if err := b.writeFailed(ctx, f); err != nil {
					return err
				}
			}
			return b.writeReceipt(f, ".receipt.json", r)
		})
		if err != nil {
			return err
		}
		return b.release(f)
	})
}

// writeFailed answers in the sender's own kind of format, and in Parquet for what may have nested columns.
func (b *Inbox) writeFailed(ctx context.Context, f claimedFile) error {
	_, profile, _ := b.engine().Settings().Profile(f.Profile)
	in, suffix, writing := profile.From(f.Sender).Input, ".failed.parquet", stream.Writing{}
	_, format, _ := formats.SplitName(f.From)
	_, configured, _ := formats.SplitName("." + in.Format)
	format = cmp.Or(configured, format)
	switch format {
	case formats.CSV, formats.TSV, formats.Hive:
		suffix, writing.Encoding = ".failed.csv", in.Encoding
	case formats.JSON, formats.JSONL, formats.XLSX:
		suffix = ".failed." + string(format)
	}
	if r, err := b.engine().Receipt(f.Batch); err != nil || r.Status == stream.StatusUndone || r.History || r.Purged {
		return err
	}
	export := func(out io.Writer) error {
		return b.engine().Export(ctx, f.Batch, suffix, stream.RowsFailed, writing, out)
	}
	err := b.write(f, suffix, export)
	if err != nil && stream.Classify(err).Kind == stream.Refused { // that format cannot hold them
		suffix, writing = ".failed.parquet", stream.Writing{}
		err = b.write(f, suffix, export)
	}
	return err
}

func (b *Inbox) writeReceipt(f claimedFile, suffix string, r stream.Receipt) error {
	return b.write(f, suffix, func(out io.Writer) error {
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(r)
	})
}

func (b *Inbox) write(f claimedFile, suffix string, content func(io.Writer) error) error {
	folder := filepath.Join(b.settings.Outbox, f.Profile, f.Sender)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	out, err := stream.CreateOutput(filepath.Join(folder, f.Batch+suffix))
	if err != nil {
		return err
	}
	defer out.Discard()
	if err := content(out); err != nil {
		return err
	}
	return out.Publish()
}
