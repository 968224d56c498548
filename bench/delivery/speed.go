package main

import (
	"fmt"
	"strconv"
)

// measureRate runs two batches above the threshold and two below it at once, and asks the database when their rows came.
func measureRate(l *lab) {
	capped := l.rows / 20
	l.configure(fmt.Sprintf(", rows_per_second: %d, serial_above: %d", capped, l.rows/2))
	l.sql("ALTER TABLE " + table + " ADD arrived timestamptz DEFAULT clock_timestamp()")
	defer l.sql("ALTER TABLE " + table + " DROP arrived")
	args, total := []string{"run"}, 0
	for i, tenths := range []int{6, 6, 2, 2} {
		rows := l.rows * tenths / 10
		args, total = append(args, l.writeBatch(fmt.Sprint(i, ".parquet"), uint64(2+i), rows)), total+rows
	}
	l.sluice(args...)
	l.checkCount(total)
	rate := must(strconv.ParseFloat(l.sql("SELECT count(*) / extract(epoch FROM max(arrived) - min(arrived)) FROM "+table), 64))
	overlaps := func(condition string) string {
		return l.sql(fmt.Sprintf(`WITH b AS (SELECT audit_load, count(*) > %d AS large, tstzrange(min(arrived), max(arrived)) AS span FROM %s GROUP BY 1)
			SELECT count(*) FROM b x JOIN b y ON x.span && y.span WHERE x.large AND %s`, l.rows/2, table, condition))
	}
	fmt.Printf("rate: four batches at %.0f rows/s, %+.1f%% from the cap of %d; pairs that loaded together: %s of two large, %s of a large and a small\n",
		rate, 100*(rate/float64(capped)-1), capped, overlaps("y.large AND x.audit_load < y.audit_load"), overlaps("NOT y.large"))
}

func measureCopy(l *lab) {
	seconds := make([][]float64, 2)
	for range l.rounds {
		for i, c := range l.contenders() {
			seconds[i] = append(seconds[i], c.prepare()().Took.Seconds())
			l.checkCount(l.rows)
		}
	}
	fmt.Printf("copy: psql %.2f s %.2f, sluice %.2f s %.2f, ratio %.2f\n", median(seconds[0]), seconds[0], median(seconds[1]), seconds[1], median(seconds[1])/median(seconds[0]))
}

func measureMemory(l *lab) {
	for _, rows := range []int{l.rows, 10 * l.rows} {
		peak := l.audited(l.writeBatch("sized.parquet", 1, rows))().PeakBytes
		l.checkCount(rows)
		fmt.Printf("memory: a load of %d rows peaks at %d MB\n", rows, peak/1e6)
	}
}
