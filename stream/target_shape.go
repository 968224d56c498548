package stream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/sinks"
	"sluice/stream/internal/column"
)

// validateShape keeps the columns by which a row is known to be callable, and is found again.
func (r route) validateShape() error {
	s, files := r.Shape, r.address.IsFolder()
	if _, _, err := r.fileTarget(); files && err != nil {
		return err
	} else if r.Files != nil && !files {
		return errors.New("files is for a file: sink: leave it out")
	} else if s == nil {
		return nil
	}
	for _, name := range append(column.Names(sinks.LoadFields()), column.AuditOK.Name, column.AuditTags.Name) {
		if s.changes(name) || !files && name != column.AuditTags.Name && column.HasName(s.Drop, name) {
			return fmt.Errorf("%s is sluice's own, and must stay as it is: leave it out of shape", name)
		}
	}
	switch {
	case column.HasName(slices.Concat(slices.Collect(maps.Keys(s.Rename)), slices.Collect(maps.Keys(s.Decode))), column.AuditPhone.Name):
		return fmt.Errorf("%s can only be masked or left out", column.AuditPhone.Name)
	case slices.ContainsFunc(slices.Collect(maps.Values(s.Rename)), func(name string) bool { return column.IsAudit(name) || sinks.IsLoadColumn(name) }):
		return errors.New("rename gives a column one of sluice's own names: choose another")
	case files && r.Rows == RowsAll && s.leavesOut(column.AuditOK.Name):
		return fmt.Errorf("with rows: all, only %s tells who may be called: keep it", column.AuditOK.Name)
	}
	return s.validate()
}

// loadShaper takes a batch's [loadFields], and the name of its phone column, which may be empty. audit_ok always comes out.
func (s Settings) loadShaper(ctx context.Context, t Target, phone string, fields []arrow.Field) (*shaper, error) {
	if t.Shape == nil {
		return s.newShaper(ctx, nil, fields)
	}
	shape := *t.Shape.hiding(phone, column.Names(fields))
	later := func(name string) bool { return sinks.IsLoadColumn(name) || column.SameName(name, column.AuditOK.Name) }
	shape.Drop = slices.DeleteFunc(slices.Clone(shape.Drop), later)
	if len(shape.Select) > 0 {
		shape.Select = append(slices.DeleteFunc(slices.Clone(shape.Select), later), column.AuditOK.Name)
	}
	return s.newShaper(ctx, &shape, fields)
}

// shapeColumns returns what a target gets of a batch's [loadColumns].
func (s Settings) shapeColumns(ctx context.Context, r route, phone string, columns []sinks.Column) (shaped []sinks.Column, _ error) {
	var fields []arrow.Field
	for _, c := range columns {
		fields = append(fields, arrow.Field{Name: c.Name, Type: arrow.Null}) // so that text shows what has been edited
	}
	h, err := s.loadShaper(ctx, r.Target, phone, fields)
	if err == nil && r.address.IsFolder() {
		_, err = r.planFiles(h.fields)
	}
	if err != nil {
		return nil, fmt.Errorf("%v: %w", r, err)
	}
	for i, field := range h.fields {
		c := sinks.Column{Name: field.Name, Type: columns[h.from[i]].Type}
		if field.Type != arrow.Null {
			c = sinks.NewColumn(field.Name, field.Type)
		}
		shaped = append(shaped, c)
	}
	return shaped, nil
}

// shapePhones gives amendments the numbers as their target was given them, which may be not at all.
func (s Settings) shapePhones(ctx context.Context, t Target, b *storedBatch, list []sinks.Amendment) error {
	if t.Shape == nil {
		return nil
	}
	masks := maps.Clone(t.Shape.hiding(b.Profile.Phone.Column, b.file.Names()).Mask)
	maps.DeleteFunc(masks, func(name string, _ Mask) bool { return !column.SameName(name, column.AuditPhone.Name) })
	h, err := s.newShaper(ctx, &Shape{Mask: masks}, []arrow.Field{column.AuditPhone})
	for i := 0; err == nil && i < len(list); i++ {
		list[i].Phone = string(h.edit(0, []byte(list[i].Phone)))
		if t.Shape.leavesOut(column.AuditPhone.Name) {
			list[i].Phone = ""
		}
	}
	return err
}
