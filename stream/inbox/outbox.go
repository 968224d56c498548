package inbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/stream"
	"sluice/stream/internal/blob"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/input"
)

// Checkpoint writes the failed rows before the receipt, because the receipt tells the sender that the answer is complete.
// A refusal is not saved: after a crash, the file is audited again.
func (f *claimedFile) Checkpoint(ctx context.Context, r stream.Receipt) error {
	f.audited = r
	if !r.Recorded() {
		return nil
	}
	if err := f.writeFailedRows(ctx); err != nil {
		return err
	}
	if err := f.writeReceipt(ctx, ".receipt.json", r); err != nil {
		return err
	}
	if err := f.removeRefusals(ctx); err != nil {
		return err
	}
	f.Recorded = true
	return f.save()
}

// removeRefusals removes the refusals of the files that this one has corrected.
func (f *claimedFile) removeRefusals(ctx context.Context) error {
	for _, id := range slices.Compact([]string{f.Batch, cmp.Or(f.Corrects, f.Batch)}) {
		if err := f.outbox().remove(ctx, id+".refused.json"); err != nil {
			return err
		}
	}
	return f.inbox.changeTaken(func(r *takenRecord) bool {
		corrected := r.Batch == f.Batch && r.Refusal != ""
		if corrected {
			r.Refusal = ""
		}
		return corrected
	})
}

func (f *claimedFile) Receipt() (stream.Receipt, error) {
	if !f.Recorded {
		return f.audited, nil
	}
	r, err := f.inbox.engine().Receipt(f.Batch)
	r.Replayed = f.audited.Replayed
	return r, err
}

func (f *claimedFile) Answer(ctx context.Context, r stream.Receipt) error {
	f.inbox.setHeld(f, r)
	if now, err := f.inbox.engine().Receipt(f.Batch); err == nil && now.SHA256 != r.SHA256 {
		r = now // its correction has replaced it, and has the same files in the outbox
	}
	if r.Approved { // an approval audits again, so other rows may have failed
		if err := f.writeFailedRows(ctx); err != nil {
			return err
		}
	}
	return f.writeReceipt(ctx, ".receipt.json", r)
}

// Reject uses its own suffix, because a recorded batch may have the same id.
func (f *claimedFile) Reject(ctx context.Context, r stream.Receipt) error {
	err := f.inbox.changeTaken(func(taken *takenRecord) bool {
		if taken.Stamp == f.Stamp {
			taken.Refusal, taken.Code, taken.Values = r.Error, r.Code, r.Values
		}
		return taken.Stamp == f.Stamp
	})
	if err != nil {
		return err
	}
	if strings.Contains(r.Error, "--replace") {
		r.Error += ". To send it as a new batch, rename the file. To replace the batch, the operator runs this in the inbox: " + f.replaceCommand(r.Date)
	}
	return f.writeReceipt(ctx, ".refused.json", r)
}

func (f *claimedFile) replaceCommand(date string) string {
	path := filepath.Join(f.Profile, f.Sender, f.takenPath(f.From))
	if f.inbox.settings.isRemote() {
		path = blob.Join(f.inbox.settings.Folder, path)
	}
	command := "sluice run '" + strings.ReplaceAll(path, "'", `'\''`) + "' --profile " + f.Profile
	if f.Sender != "" {
		command += " --sender " + f.Sender
	}
	return command + " --date " + date + " --batch " + f.Batch + " --replace"
}

// writeFailedRows uses a format like the sender's. If that format may have nested columns, it uses Parquet.
func (f *claimedFile) writeFailedRows(ctx context.Context) error {
	engine := f.inbox.engine()
	_, profile, _ := engine.Settings().Profile(f.Profile)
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
	if r, err := engine.Receipt(f.Batch); err != nil || r.Status == stream.StatusUndone || r.History || r.Purged {
		return err
	}
	export := func(out io.Writer) error { return engine.Export(ctx, f.Batch, suffix, stream.RowsFailed, writing, out) }
	err := f.outbox().write(ctx, f.Batch+suffix, export)
	if fault.IsRefusal(err) { // that format cannot hold these rows
		suffix, writing = ".failed.parquet", stream.Writing{}
		err = f.outbox().write(ctx, f.Batch+suffix, export)
	}
	return err
}

func (f *claimedFile) writeReceipt(ctx context.Context, suffix string, r stream.Receipt) error {
	return f.outbox().writeJSON(ctx, f.Batch+suffix, r)
}

func (f *claimedFile) outbox() outbox { return f.inbox.outboxOf(f.Profile, f.Sender) }

// An outbox is the path or the URL of one sender's folder of results.
type outbox string

func (b *Inbox) outboxOf(profile, sender string) outbox {
	return outbox(blob.Join(b.settings.Outbox, profile, sender))
}

func (o outbox) writeJSON(ctx context.Context, name string, value any) error {
	return o.write(ctx, name, func(out io.Writer) error {
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	})
}

func (o outbox) write(ctx context.Context, name string, content func(io.Writer) error) error {
	if blob.IsURL(string(o)) {
		return o.upload(ctx, name, content)
	}
	if err := os.MkdirAll(string(o), 0o777); err != nil {
		return err
	}
	out, err := stream.CreateOutput(filepath.Join(string(o), name))
	if err != nil {
		return err
	}
	defer out.Discard()
	if err := content(out); err != nil {
		return err
	}
	return out.Publish()
}

func (o outbox) upload(ctx context.Context, name string, content func(io.Writer) error) error {
	scratch, err := input.NewScratch("")
	if err != nil {
		return err
	}
	written, discard, err := input.Fill(scratch, name, content)
	if err != nil {
		return err
	}
	defer discard()
	return withStore(blob.Join(string(o), name), func(store blob.Store, name string) error {
		return store.Put(ctx, name, written.Parts[0], written.Parts[0].Size())
	})
}

func (o outbox) remove(ctx context.Context, name string) error {
	if blob.IsURL(string(o)) {
		return withStore(blob.Join(string(o), name), func(store blob.Store, name string) error { return store.Remove(ctx, name) })
	} else if err := os.Remove(filepath.Join(string(o), name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
