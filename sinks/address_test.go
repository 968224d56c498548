package sinks

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnAddressShowsNoPassword(t *testing.T) {
	t.Parallel()
	for url, database := range map[string]string{
		"postgres://me:s3cret@DB.example/crm?sslmode=require":      "postgres://db.example:5432/crm",
		"postgresql://me@127.0.0.1:5433/crm?password=s3cret":       "postgres://localhost:5433/crm",
		"oracle://me:s3cret%2F%40@db.example/CRM":                  "oracle://db.example:1521/crm",
		"oracle://me@db.example:1522/crm?WALLET%20PASSWORD=s3cret": "oracle://db.example:1522/crm",
		"oracle://me:s3cret@db.example/crm?FAILOVER=3":             "",
		"postgres://me:12/s3cret@db.example/crm":                   "",
		"postgres://me:s3cret#@db.example/crm":                     "",
		"postgres://me:s3cret@db.example:port/crm":                 "",
		"mysql://me:s3cret@db.example/crm":                         "",
		"postgres://me:s3cret@db.example/crm?sslmode=mistake":      "",
	} {
		a, err := ParseAddress(url)
		if shown := fmt.Sprint(a, err); strings.Contains(shown, "s3cret") {
			t.Errorf("%s is shown as %s", url, shown)
		}
		if (err != nil) != (database == "") || err == nil && (a.Database() != database || !a.HasPassword()) {
			t.Errorf("%s is the database %q (%v), want %q", url, a.Database(), err, database)
		}
	}
}
