package sinks

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"sluice/sinks/internal/target"
)

var (
	mergeForm = regexp.MustCompile(`^MERGE INTO (\S+) t USING (\(SELECT .* FROM dual\)) s\nON \((.*)\)(?:\nWHEN MATCHED THEN UPDATE SET (.+))?\nWHEN NOT MATCHED THEN INSERT (\(.*\)) VALUES \((.*)\)$`)
	mergeKey  = regexp.MustCompile(`t\.("[^"]+") = `)
)

// mergeAsUpsert leaves a MERGE that Oracle would refuse as it is, so that SQLite refuses it too.
func mergeAsUpsert(statement string) string {
	m := mergeForm.FindStringSubmatch(statement)
	if m == nil {
		return statement
	}
	var key []string
	for _, column := range mergeKey.FindAllStringSubmatch(m[3], -1) {
		if strings.Contains(m[4], column[1]+" = ") { // ORA-38104
			return statement
		}
		key = append(key, column[1])
	}
	action := "NOTHING"
	if m[4] != "" {
		action = "UPDATE SET " + strings.ReplaceAll(m[4], "= s.", "= excluded.")
	}
	return fmt.Sprintf("INSERT INTO %s %s SELECT %s FROM %s s WHERE true ON CONFLICT (%s) DO %s", m[1], m[5], m[6], m[2], strings.Join(key, ", "), action)
}

func (c flakyConn) UniqueKeys(ctx context.Context, table target.Name) ([][]string, error) {
	return across(ctx, c, func() ([][]string, error) { return c.Conn.(target.Merger).UniqueKeys(ctx, table) })
}

func (c flakyConn) Upsert(ctx context.Context, into target.Name, columns []target.Column, keys int, rows []target.Row) (int64, error) {
	return across(ctx, c, func() (int64, error) { return c.Conn.(target.Merger).Upsert(ctx, into, columns, keys, rows) })
}

func (c flakyConn) Delete(ctx context.Context, from target.Name, key []target.Column, rows []target.Row) error {
	_, err := across(ctx, c, func() (any, error) { return nil, c.Conn.(target.Merger).Delete(ctx, from, key, rows) })
	return err
}
