package stream

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"os"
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

// OpenInput opens a file that a user has named.
func OpenInput(path string) (*os.File, os.FileInfo, error) {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, nil, usage("it is not a plain file: name a Parquet or CSV file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, usage("it cannot be opened (%v): check its name and permissions", errors.Unwrap(err))
	}
	if info, err = file.Stat(); err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

func (r *run) take(ctx context.Context, path string) (*intake, error) {
	file, before, err := OpenInput(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	format, err := inputFormat(path)
	if err != nil {
		return nil, err
	}
	p := r.profile
	in := &intake{}
	err = r.read(ctx, in, source{
		SectionReader: io.NewSectionReader(file, 0, before.Size()), format: format, input: p.Input, limits: r.settings.Limits,
		wanted: []wantedColumn{
			phoneColumn(p.Phone.Column),
			namedColumn("province", p.Region.Province, "region.province"),
			namedColumn("area code", p.Region.AreaCode, "region.area_code"),
		},
	})
	if after, statErr := file.Stat(); statErr == nil && (after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime())) {
		err = table.Refuse("it changed while it was read: wait until it is fully written, and run it again")
	}
	if err != nil {
		in.discard()
		return nil, err
	}
	return in, nil
}

func (r *run) read(ctx context.Context, in *intake, s source) (err error) {
	if err := cmp.Or(ctx.Err(), s.limits.CheckSize(0, s.Size())); err != nil {
		return err
	}
	if err := r.openFiles(in); err != nil {
		return err
	}
	content := &meter{ctx, s, sha256.New(), r.Progress}
	if s.format == formatParquet {
		err = r.readParquet(ctx, in, s, content)
	} else {
		err = r.readText(ctx, in, s, content)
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
	if r.Out != "" {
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
func (r *run) readParquet(ctx context.Context, in *intake, s source, content *meter) error {
	file, positions, err := s.openParquet()
	if err != nil {
		return err
	}
	if err := r.checkExportable(file); err != nil {
		return err
	}
	in.writer = file.Extend(in.buffer, isAuditColumn)
	both, ctx := errgroup.WithContext(ctx)
	content.ctx = ctx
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
func (r *run) readText(ctx context.Context, in *intake, s source, content *meter) error {
	reader, positions, err := s.openText(content)
	if err != nil {
		return err
	}
	writer := parquet.NewWriter(in.buffer, distinctNames(reader.Names))
	if err := eachRun(ctx, reader, func(columns []arrow.Array, _ []int) error { return writer.WriteRows(columns) }); err != nil {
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
