package sinks

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"sluice/sinks/internal/target"
)

// askMirror lets the suite's queries see a topic or a folder as a table.
func (s *site) askMirror(query string) ([][]string, error) {
	read := s.readTopic
	if s.direct.IsFolder() {
		read = s.readFolder
	}
	rows, ledger := read(query)
	mirror := must(ParseAddress("sqlite:" + filepath.Join(s.TempDir(), "absent.db")))
	conn := must(mirror.dialect.Connect(s.Context(), mirror.url, target.Session{LookOnly: true}))
	defer conn.Close()
	fields := func(names ...string) string {
		for i, name := range names {
			names[i] = fmt.Sprintf("value ->> '%s' AS %[1]s", name)
		}
		return strings.Join(names, ", ")
	}
	return conn.Query(s.Context(), fmt.Sprintf(`WITH %[1]s AS (SELECT %[3]s FROM json_each(?1)), sluice_ledger AS (SELECT key AS audit_load, %[4]s FROM json_each(?2)),
		%[2]s AS (SELECT * FROM %[1]s WHERE audit_ok AND audit_load IN (SELECT audit_load FROM sluice_ledger WHERE phase = 'ready')) %[5]s`,
		s.name(s.table.Name), s.name(s.table.Name+viewSuffix), fields("id", "audit_ok", "audit_batch", "audit_load", "audit_row"), fields("phase", "loaded_rows", "refused_rows"), query),
		string(must(json.Marshal(rows))), string(must(json.Marshal(ledger))))
}
