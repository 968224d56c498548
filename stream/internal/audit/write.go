package audit

import (
	"context"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/column"
	"sluice/stream/internal/output"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/table"
)

// writeVerdicts completes the draft and the output, and makes the output durable.
func (r *run) writeVerdicts(ctx context.Context, in *prepared, verdicts *rules.Verdicts) error {
	for _, step := range []func() error{
		in.phones.Wait,
		func() error { return r.writeAppended(in, verdicts) },
		func() error { return in.writer.AddColumn(column.AuditTags, verdicts.Tags) },
		func() error { return in.writer.AddColumn(column.AuditOK, verdicts.OK) },
		in.writer.Close, in.buffer.Flush, in.syncs.Wait,
		func() error { return r.pickTagged(ctx, in) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	if in.out == nil {
		return nil
	}
	var err error
	if in.cloned {
		in.cloned, err = output.Clone(in.out, in.draft.Fd())
	}
	if err == nil && !in.cloned && !in.mirrored {
		err = r.export().WriteDraft(ctx, in.draft, in.out)
	}
	if err != nil {
		return err
	}
	return output.Sync(in.out)
}

// writeAppended puts the profile's own columns before audit_phone, since a stored file ends in the audit's three.
func (r *run) writeAppended(in *prepared, verdicts *rules.Verdicts) error {
	for _, name := range r.profile.Appended() {
		if err := in.writer.InsertColumn(arrow.Field{Name: name, Type: arrow.BinaryTypes.String, Nullable: true}, verdicts.Appended(name)); err != nil {
			return err
		}
	}
	return nil
}

// blankErased makes the copy that is stored if the batch has people who were erased, also while it was held.
func (r *run) blankErased(ctx context.Context, in *prepared, numbers []uint64) error {
	if r.held != nil {
		in.erased = r.held.Overlay.Rows // a held batch has no other amendments, and those rows are blank already
	}
	if len(numbers) == 0 {
		return nil
	}
	file, err := parquet.Open(in.draft, in.draft.Size(), table.Widest())
	if err != nil {
		return err
	}
	rows, err := (&repo.BatchFile{Record: &batch.Record{Profile: &r.profile}, Parquet: file, HashKey: in.hashKey}).FindPeople(ctx, numbers)
	if err != nil || len(rows) == 0 {
		return err
	}
	in.erased = slices.Compact(slices.Sorted(slices.Values(slices.Concat(in.erased, rows))))
	in.blanked, err = r.repo.BlankCopy(ctx, file, rows)
	return err
}
