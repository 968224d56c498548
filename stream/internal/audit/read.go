package audit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"sluice/rules"
	"sluice/sinks"
	"sluice/state"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/input"
	"sluice/stream/internal/output"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
	"sluice/stream/internal/tee"
)

// A prepared batch has gone as far as it can without the state.
// It has been read and checked, and its files are written up to the tags.
type prepared struct {
	sha256       string
	content      string // the same as sha256, unless the file has several tables
	reading      string // see [batch.Record]
	rulesVersion string
	typed        bool // see [batch.Hold]
	rows, parts  int
	sharedKeys   []string // see [batch.Record]
	sourceRows   table.SourceRows
	audit        *rules.Audit
	hashKey      rules.HashKey
	columns      []sinks.Column // what a target gets
	picked       [][]bool       // for each route, the rows that match its when
	// unrecovered says why a restored state may not release the batch, or is nil.
	unrecovered error
	// erased has the rows of people who were erased. If there are any, blanked is stored in place of draft.
	erased  []int64
	blanked *state.Draft

	draft *state.Draft
	out   *output.Output // nil if there is no output
	// mirrored means that out gets the draft's bytes as they are written.
	mirrored bool
	// cloned means that out shares the finished draft's blocks, which halves what the disk must write.
	cloned bool
	buffer *tee.Writer
	writer *parquet.Writer
	// phones writes audit_phone in the background, on the cores that the audit leaves idle.
	phones, syncs errgroup.Group
}

// discard removes the files that have not been committed or published. It may be called twice.
func (in *prepared) discard() {
	_, _ = in.phones.Wait(), in.syncs.Wait()
	if in.buffer != nil {
		in.buffer.Close()
	}
	for _, draft := range []*state.Draft{in.draft, in.blanked} {
		if draft != nil {
			draft.Discard()
		}
	}
	if in.out != nil {
		in.out.Discard()
	}
}

// read fills in from the arrival, and checks it against what the sender announced.
func (r *run) read(ctx context.Context, in *prepared) error {
	a := r.arrival
	opened, err := input.Open(ctx, a, r.config.Limits)
	if err != nil {
		return err
	}
	in.parts = len(opened.Parts)
	parts, ioError := input.WatchReads(opened.Parts)
	readErr := r.readParts(ctx, in, parts)
	switch err := cmp.Or(opened.Close(), ioError(), readErr); { // a file that changed, or an I/O error, explains any other error
	case err != nil:
		return err
	case a.SHA256 != "" && !strings.EqualFold(a.SHA256, in.sha256):
		return fault.Code("checksum_mismatch").Refusef("its SHA-256 is %s, and its sender gave %s: have it sent again", in.sha256, a.SHA256)
	}
	return cmp.Or(opened.CheckRows(in.rows), r.checkCorrection(in))
}

func (r *run) openTable(parts []formats.Part) (*input.Table, error) {
	from, limits := r.profile.From(""), r.config.Limits
	switch {
	case r.origin() != nil: // the stored file has been renamed and has passed the limits already
		from, limits = input.Sender{}, table.Widest()
	case strings.HasSuffix(parts[0].Name, input.ExtractSuffix):
		from.Input = formats.Input{}
	case r.arrival.Records:
		from.Input.Format, from.Input.Encoding = string(formats.JSONL), ""
	}
	list, err := input.OpenTable(parts, from, limits, r.profile.Phone.Country, wantedBy(r.profile)...)
	list.PreferredSheet = r.preferredSheet
	return list, err
}

func (r *run) readParts(ctx context.Context, in *prepared, parts []formats.Part) error {
	list, err := r.openTable(parts)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if err := r.createFiles(in); err != nil {
		return err
	}
	read, sum := r.readOther, sha256.New()
	if list.IsParquet() {
		read = r.readParquet
	}
	if err := read(ctx, in, list, sum); err != nil {
		return err
	}
	in.sha256 = hex.EncodeToString(sum.Sum(nil))
	in.content, in.sharedKeys = in.sha256, list.SharedKeys
	if variant := list.Variant(); variant != "" {
		in.content = fmt.Sprintf("%x", sha256.Sum256([]byte(in.sha256+variant)))
	}
	in.reading = describeReading(in.audit.Numbers(), list)
	return nil
}

// describeReading returns a text that differs if the same bytes gave other numbers, or were decoded from another encoding.
func describeReading(numbers []uint64, list *input.Table) string {
	var sum uint64
	for _, number := range numbers {
		sum += number * number
	}
	reading := fmt.Sprintf("%x", sum)
	if list.Found.Format.IsText() {
		reading += strings.TrimPrefix(strings.ToLower(list.Input.Encoding), "utf-8")
	}
	return reading
}

func (r *run) createFiles(in *prepared) (err error) {
	if in.draft, err = r.repo.Store.NewDraft(); err != nil {
		return err
	}
	files := []tee.File{in.draft}
	if r.Out != "" && r.Preview == nil {
		out, err := output.Create(r.Out)
		if err != nil {
			return err
		}
		target, _ := r.export().Target()
		in.out = out
		if target.Format == formats.Parquet && r.export().AllRows() {
			// Both are empty, so this only asks the file system.
			if in.cloned, err = output.Clone(out, in.draft.Fd()); err != nil {
				return err
			}
			in.mirrored = !in.cloned
		}
	}
	if in.mirrored {
		files = []tee.File{output.TeeFile{Output: in.out}, in.draft} // the draft comes last, because it may change the bytes
	}
	in.buffer = tee.NewWriter(files...)
	return nil
}

// files returns how many files the buffer writes to.
func (in *prepared) files() int {
	if in.mirrored {
		return 2
	}
	return 1
}

// startSyncs has the disk write the bulk of the files while the cores audit.
func (in *prepared) startSyncs() error {
	if err := in.buffer.Flush(); err != nil {
		return err
	}
	in.syncs.Go(in.draft.Sync)
	if in.mirrored {
		in.syncs.Go(func() error { return output.Sync(in.out) })
	}
	return nil
}

// readParquet copies and hashes the file's bytes in one goroutine, while another audits its pages.
func (r *run) readParquet(ctx context.Context, in *prepared, list *input.Table, sum io.Writer) error {
	file, raw, err := list.Parquet()
	if err != nil {
		return err
	}
	positions, err := list.Find(file.Names())
	if err := cmp.Or(err, r.checkExportable(file), r.checkAppended(file)); err != nil {
		return err
	}
	in.writer, in.buffer.Direct = file.Extend(in.buffer, r.isReplaced), in.files()
	if member, _ := r.repo.Store.Membership(); member.Cluster != "" {
		in.buffer.Direct-- // the draft is read again, for its upload
	}
	both, ctx := errgroup.WithContext(ctx)
	content := table.NewProgressMeter(ctx, sum, r.Progress).Tap(raw)
	copied := sync.OnceValue(func() error {
		if _, err := io.CopyN(in.buffer, content, raw.Pages); err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, content); err != nil { // the footer is only hashed
			return err
		}
		if _, err := io.Copy(in.buffer, raw.Added); err != nil {
			return err
		}
		return in.startSyncs()
	})
	both.Go(copied)
	both.Go(func() error {
		if err := r.readCells(ctx, in, list, file, positions); err != nil {
			return err
		}
		return in.check(copied)
	})
	return both.Wait()
}

// readOther first converts the file to the stored Parquet, so that one path audits all formats.
func (r *run) readOther(ctx context.Context, in *prepared, list *input.Table, sum io.Writer) error {
	list.Tap = table.NewProgressMeter(ctx, sum, r.Progress).Tap
	in.buffer.Direct = in.files() - 1 // the draft is read again
	writer, header, err := list.Store(ctx, in.buffer, list.CheckHeader)
	if err != nil {
		return err
	}
	positions, err := list.Find(header)
	if err != nil {
		return err
	}
	if err := in.startSyncs(); err != nil {
		return err
	}
	file, err := writer.Written(in.draft)
	if err == nil {
		err = cmp.Or(r.checkExportable(file), r.checkAppended(file))
	}
	if err != nil {
		return err
	}
	in.writer = file.Extend(in.buffer, r.isReplaced)
	if err := r.readCells(ctx, in, list, file, positions); err != nil {
		return err
	}
	return in.check(func() error { return nil })
}

// checkExportable refuses a file early if the output's format could not hold it.
func (r *run) checkExportable(file *parquet.File) error {
	target, err := r.export().Target()
	if err != nil { // there is no output
		return nil
	} else if !r.export().AllRows() {
		return target.Check(file, 0)
	}
	return target.Check(file, file.Rows)
}

// check runs the checks that need all cells, and meanwhile writes audit_phone. copied waits until the file's own bytes are written.
func (in *prepared) check(copied func() error) error {
	in.phones.Go(func() error {
		if err := copied(); err != nil {
			return err
		}
		if err := in.writer.AddColumn(column.AuditPhone, in.audit.Phones); err != nil {
			return err
		}
		return in.startSyncs()
	})
	return in.blameCells(in.audit.Check())
}
