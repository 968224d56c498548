package stream

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"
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

// An prepared is a batch that has come as far as it can without the state: it
// has been read and checked, and is being written up to its tags.
type prepared struct {
	sha256       string
	content      string // the same, unless it is one of several tables in those bytes
	reading      string
	rulesVersion string
	// typed means that the format has numbers of its own, beside text.
	typed   bool
	rows    int
	audit   *rules.Audit
	columns []sinks.Column // that a table gets
	picked  [][]bool       // by each route's when

	draft *state.Draft
	out   *Output // nil without one
	// mirrored means that out gets the draft's bytes as they are written.
	mirrored bool
	buffer   *tee.Writer
	writer   *parquet.Writer
	// phones writes audit_phone, which fills the cores that the audit leaves idle.
	phones, syncs errgroup.Group
}

func (in *prepared) discard() {
	_, _ = in.phones.Wait(), in.syncs.Wait()
	if in.buffer != nil {
		in.buffer.Close()
	}
	if in.draft != nil {
		in.draft.Discard()
	}
	if in.out != nil {
		in.out.Discard()
	}
}

func (r *run) prepare(ctx context.Context) (*prepared, error) {
	parts, done, err := r.arrival.Open()
	if err != nil {
		return nil, err
	}
	in := &prepared{}
	err = r.read(ctx, in, parts)
	if err = cmp.Or(done(), err); err == nil {
		err = checkAnnounced(r.arrival, in)
	}
	if err != nil {
		in.discard()
		return nil, err
	}
	return in, nil
}

// The audit's own columns are wanted first, and then those of the profile's rules.
const builtInColumns = 3

func wantedBy(p Profile) []column.Wanted {
	wanted := []column.Wanted{
		column.Phone(p.Phone.Column),
		column.Named("province", p.Region.Province, "region.province"),
		column.Named("area code", p.Region.AreaCode, "region.area_code"),
	}
	for _, name := range p.Columns() {
		wanted = append(wanted, column.Wanted{Role: name, Names: []string{name}, Remedy: "the profile's rules, sample or report need it, so mend those, or give its other name under rename"})
	}
	return wanted
}

func (r *run) read(ctx context.Context, in *prepared, parts []Part) error {
	from, limits := r.profile.From(""), r.settings.Limits
	switch {
	case r.approved != nil: // the stored file has been through both
		from, limits = Sender{}, table.Widest()
	case strings.HasSuffix(parts[0].Name, ExtractSuffix):
		from.Input = Input{}
	case r.arrival.Records:
		from.Input.Format, from.Input.Encoding = string(formats.JSONL), ""
	}
	s, err := input.OpenTable(parts, from, limits, r.profile.Phone.Country, wantedBy(r.profile)...)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if err := r.openFiles(in); err != nil {
		return err
	}
	hash := sha256.New()
	content := table.NewProgressMeter(ctx, hash, r.Progress)
	if s.IsParquet() {
		err = r.readParquet(ctx, in, s, content)
	} else {
		err = r.readOther(ctx, in, s, content)
	}
	if err != nil {
		return err
	}
	in.sha256 = hex.EncodeToString(hash.Sum(nil))
	in.content = in.sha256
	if s.Variant() != "" {
		in.content = fmt.Sprintf("%x", sha256.Sum256([]byte(in.sha256+s.Variant())))
	}
	in.reading = describeReading(in.audit.Numbers(), s)
	return nil
}

// check runs once the cells are read. copied waits for the file's own bytes to be written.
func (in *prepared) check(copied func() error) error {
	in.phones.Go(func() error {
		if err := copied(); err != nil {
			return err
		}
		return cmp.Or(in.writer.AddColumn(column.AuditPhone, in.audit.Phones), in.startSyncs())
	})
	return refuseCells(in.audit.Check())
}

// describeReading differs if the same bytes have given other numbers, or are text in another encoding.
func describeReading(numbers []uint64, s *input.Table) string {
	var sum uint64
	for _, number := range numbers {
		sum += number * number
	}
	reading := fmt.Sprintf("%x", sum)
	if s.Found.Format.IsText() {
		reading += strings.TrimPrefix(strings.ToLower(s.Input.Encoding), "utf-8")
	}
	return reading
}

func (r *run) openFiles(in *prepared) (err error) {
	if in.draft, err = r.store.NewDraft(); err != nil {
		return err
	}
	files := []tee.File{in.draft}
	if r.Out != "" && r.Preview == nil {
		out, err := CreateOutput(r.Out)
		if err != nil {
			return err
		}
		target, _ := r.Writing.For(r.Out)
		in.out, in.mirrored = out, target.Format == formats.Parquet && cmp.Or(r.Rows, RowsAll) == RowsAll
		if in.mirrored {
			files = []tee.File{output.TeeFile{Output: in.out}, in.draft} // the draft last, as it may change the bytes
		}
	}
	in.buffer = tee.NewWriter(files...)
	return nil
}

// startSyncs lets the disk work on the bulk of the files while the cores audit.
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

// readParquet copies the file's bytes while it reads its pages.
func (r *run) readParquet(ctx context.Context, in *prepared, s *input.Table, content *table.Meter) error {
	file, bytes, err := s.Parquet()
	if err != nil {
		return err
	}
	positions, err := s.Find(file.Names())
	if err := cmp.Or(err, r.checkExportable(file)); err != nil {
		return err
	}
	in.writer, in.buffer.Direct = file.Extend(in.buffer, column.IsAudit), true
	both, ctx := errgroup.WithContext(ctx)
	tapped := table.NewProgressMeter(ctx, content.Writer, r.Progress).Tap(bytes)
	copied := sync.OnceValue(func() error {
		if _, err := io.CopyN(in.buffer, tapped, file.DataSize()); err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, tapped); err != nil {
			return err
		}
		in.buffer.Direct = false // or else audit_phone would wait behind the syncs
		return in.startSyncs()
	})
	both.Go(copied)
	both.Go(func() error {
		if err := r.readCells(ctx, in, s, file, positions); err != nil {
			return err
		}
		return in.check(copied)
	})
	return both.Wait()
}

// readOther first turns the file into the stored Parquet, so that one path audits all formats.
func (r *run) readOther(ctx context.Context, in *prepared, s *input.Table, content *table.Meter) error {
	s.Tap = content.Tap
	writer, header, err := s.Store(ctx, in.buffer, s.CheckHeader)
	if err != nil {
		return err
	}
	positions, err := s.Find(header)
	if err := cmp.Or(err, in.startSyncs()); err != nil {
		return err
	}
	file, err := writer.Written(in.draft)
	if err == nil {
		err = r.checkExportable(file)
	}
	if err != nil {
		return err
	}
	in.writer = file.Extend(in.buffer, column.IsAudit)
	if err := r.readCells(ctx, in, s, file, positions); err != nil {
		return err
	}
	return in.check(func() error { return nil })
}

// readCells starts the audit. positions are those of [wantedBy].
func (r *run) readCells(ctx context.Context, in *prepared, s *input.Table, file *parquet.File, positions []int) error {
	given, err := r.given()
	if err != nil {
		return err
	}
	given.Date, given.Conventions = r.date, r.conventions(r.profile.Input)
	in.rulesVersion, in.typed = given.version, s.Found.Format.HasNumbers()
	if r.approved != nil {
		in.typed = r.approved.Held.Typed
	}
	given.Conventions.PointToo = in.typed
	in.rows, in.columns = file.Rows, loadColumns(file.Columns)
	if in.audit, err = rules.NewAudit(r.profile.Profile, given.Given, in.rows); err != nil {
		return err
	}
	in.picked = make([][]bool, len(r.routes))
	for i, target := range r.routes {
		in.picked[i], err = output.Pick(ctx, target.When, file)
		if err := cmp.Or(err, target.checkSplit(ctx, file)); err != nil {
			return err
		}
	}
	own := r.profile.Columns()
	return file.ReadPages(ctx, column.Present(positions), func(col, firstRow int, cells arrow.Array) (err error) {
		var roles [builtInColumns]arrow.Array
		for i, position := range positions {
			if position == col && i < builtInColumns {
				roles[i] = cells
			} else if position == col {
				err = cmp.Or(err, in.audit.ReadOwn(own[i-builtInColumns], firstRow, cells))
			}
		}
		return refuseCells(cmp.Or(err, in.audit.Read(firstRow, rules.Columns{Phone: roles[0], Province: roles[1], AreaCode: roles[2]})))
	})
}

func refuseCells(err error) error {
	if err == nil {
		return nil
	}
	return fault.Refusef("%w", err)
}
