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
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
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
	if err := f.writeReceipt(".receipt.json", r); err != nil {
		return err
	}
	f.Recorded = true
	return f.save()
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
	if r.Approved { // an approval audits again, so other rows may have failed
		if err := f.writeFailedRows(ctx); err != nil {
			return err
		}
	}
	return f.writeReceipt(".receipt.json", r)
}

// Reject uses its own suffix, because a recorded batch may have the same id.
func (f *claimedFile) Reject(_ context.Context, r stream.Receipt) error {
	if strings.Contains(r.Error, "--replace") {
		r.Error += ". To send it as a new batch, rename the file. To replace the batch, the operator runs this in the inbox: " + f.replaceCommand(r.Date)
	}
	return f.writeReceipt(".refused.json", r)
}

func (f *claimedFile) replaceCommand(date string) string {
	path := filepath.Join(f.Profile, f.Sender, f.takenPath(f.From))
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
	err := f.write(suffix, export)
	if fault.IsRefusal(err) { // that format cannot hold these rows
		suffix, writing = ".failed.parquet", stream.Writing{}
		err = f.write(suffix, export)
	}
	return err
}

func (f *claimedFile) writeReceipt(suffix string, r stream.Receipt) error {
	return f.write(suffix, func(out io.Writer) error {
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(r)
	})
}

func (f *claimedFile) write(suffix string, content func(io.Writer) error) error {
	folder := filepath.Join(f.inbox.settings.Outbox, f.Profile, f.Sender)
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
