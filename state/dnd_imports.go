package state

import (
	"encoding/json"
	"slices"
)

// A DNDImport is a change that can be undone.
type DNDImport struct {
	ID     string `json:"id"`
	Seq    uint64 `json:"seq"` // of its commit
	Source string `json:"source,omitempty"`
	// Sync means that the import was its source's whole list.
	Sync    bool `json:"sync,omitempty"`
	Numbers int  `json:"numbers"` // how many it had
	Undone  bool `json:"undone,omitempty"`
}

// DNDImports returns all imports, in the order of their commits.
func (s *Store) DNDImports() (imports []DNDImport, _ error) {
	err := scanRecords(s.db, dndImportKey, func(_, value []byte) error {
		imports = append(imports, DNDImport{})
		return json.Unmarshal(value, &imports[len(imports)-1])
	})
	return imports, err
}

func (c *change) putImport(i DNDImport) error {
	if i.Undone {
		if err := c.undoListings(i.Seq); err != nil {
			return err
		}
	}
	return setJSON(c.write, dndImportKey.numbered(i.Seq), i)
}

// undoListings ends an import's listings without rewriting a table. It only changes the kind of their entry groups.
func (c *change) undoListings(seq uint64) error {
	undone := func(group entryGroup) bool { return group.Version == seq && listingOf(group.Contact).CanUndo() }
	for _, g := range c.next.segmentsOf(listingList) {
		if !slices.ContainsFunc(g.groups, undone) {
			continue
		}
		changed := *g
		changed.groups = slices.Clone(g.groups)
		for i, group := range changed.groups {
			if undone(group) {
				changed.groups[i].Outcome = Outcome(listingUndone)
			}
		}
		if err := c.putSegment(&changed); err != nil {
			return err
		}
	}
	return nil
}
