package stream

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"golang.org/x/sync/errgroup"

	"sluice/rules"
	"sluice/sinks"
	"sluice/state"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

const bufferSize = 256 << 10

// The columns that an audit appends.
var (
	phoneField = arrow.Field{Name: "audit_phone", Type: arrow.BinaryTypes.String, Nullable: true}
	tagsField  = arrow.Field{Name: "audit_tags", Type: arrow.BinaryTypes.String, Nullable: true}
	okField    = arrow.Field{Name: "audit_ok", Type: arrow.FixedWidthTypes.Boolean}
)

func isAuditColumn(name string) bool {
	return slices.Contains([]string{phoneField.Name, tagsField.Name, okField.Name, refusalField.Name}, strings.ToLower(name))
}

// An intake is a batch that has come as far as it can without the state: it
// has been read and checked, and is being written up to its tags.
type intake struct {
	sha256  string
	rows    int
	audit   *rules.Audit
	columns []sinks.Column // that a table gets
	picked  [][]bool       // by each route's when

	draft *state.Draft
	out   *Output // nil without one
	// mirrored means that out gets the draft's bytes as they are written.
	mirrored bool
	buffer   *bufio.Writer
	writer   *parquet.Writer
	// phones writes audit_phone, which fills the cores that the audit leaves idle.
	phones, syncs errgroup.Group
}

func (in *intake) discard() {
	_, _ = in.phones.Wait(), in.syncs.Wait()
	if in.draft != nil {
		in.draft.Discard()
	}
	if in.out != nil {
		in.out.Discard()
	}
}

func (r *run) take(ctx context.Context) (*intake, error) {
	parts, done, err := r.arrival.Open()
	if err != nil {
		return nil, err
	}
	in := &intake{}
	err = r.read(ctx, in, parts)
	if err = cmp.Or(done(), err); err == nil {
		err = r.arrival.check(in)
	}
	if err != nil {
		in.discard()
		return nil, err
	}
	return in, nil
}

func (r *run) read(ctx context.Context, in *intake, parts []Part) (err error) {
	p := r.profile
	s := source{input: p.Input, limits: r.settings.Limits, wanted: []wantedColumn{
		phoneColumn(p.Phone.Column),
		namedColumn("province", p.Region.Province, "region.province"),
		namedColumn("area code", p.Region.AreaCode, "region.area_code"),
	}}
	if s.format, err = commonFormat(parts, s.limits); cmp.Or(err, ctx.Err()) != nil {
		return cmp.Or(err, ctx.Err())
	}
	if err := r.openFiles(in); err != nil {
		return err
	}
	content := &meter{ctx: ctx, hash: sha256.New(), progress: r.Progress}
	if s.format == formatParquet {
		err = r.readParquet(ctx, in, s, parts, content)
	} else {
		err = r.readText(ctx, in, s, parts, content)
	}
	if err != nil {
		return err
	}
	in.sha256 = hex.EncodeToString(content.hash.Sum(nil))
	in.phones.Go(func() error { return cmp.Or(in.writer.AddColumn(phoneField, in.audit.Phones), in.startSyncs()) })
	in.audit.Check()
	return nil
}

func (r *run) openFiles(in *intake) (err error) {
	if in.draft, err = r.store.NewDraft(); err != nil {
		return err
	}
	var files io.Writer = in.draft
	if r.Out != "" && r.Preview == nil {
		out, err := CreateOutput(r.Out)
		if err != nil {
			return err
		}
		format, _ := outputFormat(r.Out)
		if in.out, in.mirrored = out, format == formatParquet && cmp.Or(r.Rows, RowsAll) == RowsAll; in.mirrored {
			files = io.MultiWriter(in.out, in.draft) // the draft last, as it may change the bytes
		}
	}
	in.buffer = bufio.NewWriterSize(files, bufferSize)
	return nil
}

// startSyncs lets the disk work on the bulk of the files while the cores audit.
func (in *intake) startSyncs() error {
	if err := in.buffer.Flush(); err != nil {
		return err
	}
	in.syncs.Go(in.draft.Sync)
	if in.mirrored {
		in.syncs.Go(in.out.sync)
	}
	return nil
}

// readParquet copies the file's bytes while it reads its pages.
func (r *run) readParquet(ctx context.Context, in *intake, s source, parts []Part, content *meter) (err error) {
	if s.SectionReader, err = joinParquet(parts, s.limits); err != nil {
		return err
	}
	file, positions, err := s.openParquet()
	if err != nil {
		return err
	}
	if err := r.checkExportable(file); err != nil {
		return err
	}
	in.writer = file.Extend(in.buffer, isAuditColumn)
	both, ctx := errgroup.WithContext(ctx)
	content.ctx, content.source = ctx, s
	both.Go(func() error {
		if _, err := io.CopyN(in.buffer, content, file.DataSize()); err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, content); err != nil {
			return err
		}
		return in.startSyncs()
	})
	both.Go(func() error { return r.readCells(ctx, in, file, positions) })
	return both.Wait()
}

// readText first turns the text into the stored Parquet, so that one path audits all formats.
func (r *run) readText(ctx context.Context, in *intake, s source, parts []Part, content *meter) (err error) {
	var writer *parquet.Writer
	var positions []int
	if s.format == formatJSON {
		writer, positions, err = s.storeJSON(parts, content, in.buffer)
	} else {
		writer, positions, err = s.storeText(ctx, parts, content, in.buffer)
	}
	if err != nil {
		return err
	}
	if err := in.startSyncs(); err != nil {
		return err
	}
	file, err := writer.Written(in.draft)
	if err != nil {
		return err
	}
	in.writer = file.Extend(in.buffer, isAuditColumn)
	return r.readCells(ctx, in, file, positions)
}

// readCells starts the audit. positions are those of phone, province and area code.
func (r *run) readCells(ctx context.Context, in *intake, file *parquet.File, positions []int) error {
	places, err := r.places()
	if err != nil {
		return err
	}
	in.rows, in.columns = file.Rows, loadColumns(file.Columns)
	if in.audit, err = rules.NewAudit(r.profile.Profile, places, in.rows); err != nil {
		return err
	}
	in.picked = make([][]bool, len(r.routes))
	for i, target := range r.routes {
		if in.picked[i], err = target.When.match(ctx, file); err != nil {
			return err
		}
	}
	return file.ReadPages(ctx, present(positions), func(column, firstRow int, cells arrow.Array) error {
		var roles [3]arrow.Array
		for i, position := range positions {
			if position == column {
				roles[i] = cells
			}
		}
		if err := in.audit.Read(firstRow, rules.Columns{Phone: roles[0], Province: roles[1], AreaCode: roles[2]}); err != nil {
			return table.Refuse("%w", err)
		}
		return nil
	})
}

// A meter hashes what is read through it, tells of progress, and stops with its context.
type meter struct {
	ctx      context.Context
	source   io.Reader
	hash     hash.Hash
	progress func(bytes int)
}

func (m *meter) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.source.Read(p)
	m.hash.Write(p[:n])
	m.progress(n)
	return n, err
}
