package main

import (
	"fmt"

	"github.com/parquet-go/parquet-go"
)

type verdict struct {
	ID    string `parquet:"id,optional"`
	Phone string `parquet:"audit_phone,optional"`
	Tags  string `parquet:"audit_tags,optional"`
	OK    bool   `parquet:"audit_ok,optional"`
}

// checkVerdicts compares the contenders' outputs row by row. A time means nothing for other work.
func checkVerdicts(w workplace, contenders []contender) error {
	var first []verdict
	for _, c := range contenders {
		rows, err := parquet.ReadFile[verdict](w.path(c.name + ".parquet"))
		if err != nil {
			return err
		}
		if len(rows) != w.Rows {
			return fmt.Errorf("%s wrote %d rows of %d", c.name, len(rows), w.Rows)
		}
		if first == nil {
			first = rows
		}
		for i, row := range rows {
			if row != first[i] {
				return fmt.Errorf("row %d is %+v for %s, and %+v for %s", i+1, first[i], contenders[0].name, row, c.name)
			}
		}
	}
	return nil
}
