package lists

import (
	"context"
	"fmt"
	"hash/crc32"
	"path/filepath"

	"sluice/state"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/naming"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/repo"
)

// ImportDND adds every number in a list's phone columns. The tally has the import's id, for [Service.UndoDND].
func (s *Service) ImportDND(ctx context.Context, list List, o DNDOptions) (*Tally, error) {
	if err := checkSource(o); err != nil {
		return nil, err
	}
	tally := newTally()
	c := dndChange{DNDOptions: o, isImport: true, action: "dnd import", subject: redact.Excerpt(filepath.Base(list.Name))}
	if err := s.readOptOuts(ctx, list, &c, tally); err != nil {
		return nil, err
	}
	c.mayLackNumbers = tally.mayLackNumbers()
	return tally, s.changeList(ctx, c, tally)
}

func checkSource(o DNDOptions) error {
	switch {
	case o.Sync && o.Source == "":
		return fault.Usagef("--sync needs to know whose whole list the file is: name that with --source")
	case o.Confirm && !o.Sync:
		return fault.Usagef("--confirm is only for --sync: add that, or leave it out")
	case o.Source == "":
		return nil
	}
	if err := naming.CheckName(o.Source); err != nil {
		return fault.Usagef("--source: %w", err)
	}
	return nil
}

// newImport describes the import that tx is about to commit. Its id is the commit's Seq and three check
// letters. With those, a mistyped id, or one from before a restore, does not name another import.
func newImport(tx *repo.Tx, c *dndChange) *state.DNDImport {
	sum := crc32.ChecksumIEEE(fmt.Append(nil, tx.Seq, tx.Time.Unix(), c.subject))
	id := fmt.Sprintf("dnd-%d-%c%c%c", tx.Seq, 'a'+sum%26, 'a'+sum/26%26, 'a'+sum/26/26%26)
	return &state.DNDImport{ID: id, Seq: tx.Seq, Source: c.Source, Sync: c.Sync, Numbers: len(c.optOuts)}
}
