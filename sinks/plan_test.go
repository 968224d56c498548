package sinks

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"sluice/sinks/internal/target"
)

func TestANameThatMatchesTwoColumnsDoesNotFit(t *testing.T) {
	text := target.Type{Kind: target.Text}
	var table target.Table
	for _, c := range slices.Concat(loadColumns, []Column{{"PHONE", text}, {"phone", text}}) {
		table.Columns = append(table.Columns, target.Column{Name: c.Name, Type: c.Type})
	}
	for header, want := range map[string]string{"Phone": "", "phone": `"phone"`, "PHONE": `"PHONE"`, "Phone phone": `"PHONE", "phone"`} {
		p := &plan{Load: &Load{Address: must(ParseAddress("sqlite:a.db"))}, table: table}
		for name := range strings.FieldsSeq(header) {
			p.Columns = append(p.Columns, Column{name, text})
		}
		switch err := p.fit(); {
		case want == "":
			if !errors.As(err, new(Misfit)) || !strings.Contains(err.Error(), `"Phone" could be its column "PHONE" or "phone"`) {
				t.Errorf("%s: %v", header, err)
			}
		case err != nil || target.ColumnList(p.columns[len(loadColumns):]) != want:
			t.Errorf("%s goes into %s, %v", header, target.ColumnList(p.columns), err)
		}
	}
}
