package delivery

import (
	"fmt"

	"sluice/bench/internal/process"
)

// Rate runs two batches above the threshold and two below it at once, and asks the database when their rows came.
func Rate(l *Lab) {
	capped := l.Rows / 20
	l.configure(fmt.Sprintf(", rows_per_second: %d, serial_above: %d", capped, l.Rows/2))
	l.sql("ALTER TABLE " + table + " ADD arrived timestamptz DEFAULT clock_timestamp()")
	args, total := []string{"run"}, 0
	for i, tenths := range []int{6, 6, 2, 2} {
		rows := l.Rows * tenths / 10
		args, total = append(args, l.writeBatch(fmt.Sprint(i, ".parquet"), uint64(2+i), rows)), total+rows
	}
	l.sluice(args...)
	l.checkCount(total)
	rate := l.number("SELECT count(*) / extract(epoch FROM max(arrived) - min(arrived)) FROM " + table)
	overlaps := func(condition string) float64 {
		return l.number(fmt.Sprintf(`WITH b AS (SELECT audit_load, count(*) > %d AS large, tstzrange(min(arrived), max(arrived)) AS span FROM %s GROUP BY 1)
			SELECT count(*) FROM b x JOIN b y ON x.span && y.span WHERE x.large AND %s`, l.Rows/2, table, condition))
	}
	l.Found.AddFigure("the cap", float64(capped), "rows/s")
	l.Found.AddFigure("the rate, counted in the database", rate, "rows/s")
	l.Found.AddFigure("pairs of large batches that loaded together", overlaps("y.large AND x.audit_load < y.audit_load"), "")
	l.Found.AddFigure("pairs of a large and a small one", overlaps("NOT y.large"), "")
}

// Copy times a load beside psql's. With the count that ends each of sluice's loads, psql's is a floor.
func Copy(l *Lab) {
	samples := make([][]process.Sample, len(l.contenders()))
	for range l.Rounds {
		for i, c := range l.contenders() {
			samples[i] = append(samples[i], withoutSteal(&l.steal, func() process.Sample { return c.prepare()() }))
			l.checkCount(l.Rows)
		}
	}
	for i, c := range l.contenders() {
		l.Found.AddTiming(c.name, samples[i])
	}
}

// Memory shows that a load's memory does not grow with its batch.
func Memory(l *Lab) {
	for _, rows := range []int{l.Rows, 10 * l.Rows} {
		peak := l.audited(l.writeBatch("sized.parquet", 1, rows))().PeakBytes
		l.checkCount(rows)
		l.Found.AddFigure(fmt.Sprintf("peak with %d rows", rows), float64(peak/1e6), "MB")
	}
}
