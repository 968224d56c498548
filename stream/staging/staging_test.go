package staging

import (
	"bytes"
	"database/sql"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"sluice/stream"
)

func TestAMissingCountColumnIsLoggedOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "province.db")
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec("CREATE TABLE ends (batch_id integer); INSERT INTO ends VALUES (1)"); err != nil {
		t.Fatal(err)
	}
	var log bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))

	s := DefaultSettings()
	s.URL, s.Table, s.EndTable, s.ReplyTable = "sqlite:"+path, "stage", "ends", "replies"
	w := New("gd", s, func() *stream.Engine { return nil })
	for range 3 {
		w.poll(t.Context(), t.Context())
	}
	if strings.Count(log.String(), "fix count_column") != 1 || len(w.Pending()) != 1 {
		t.Errorf("it shows %v, and has logged:\n%s", w.Pending(), &log)
	}
}
