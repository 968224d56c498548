package main

import (
	"cmp"

	"sluice/bench/gen"
	"sluice/bench/internal/delivery"
)

type job struct {
	name, about string
	gen.Job
	measure func(workspace) error
	needs   string // the flag of a server or a program
	// sameData names a job whose prepared folder this one can use. Neither may change its state.
	sameData string
}

func (j job) data() string { return cmp.Or(j.sameData, j.name) }

func jobs() []job {
	standard := gen.Standard()
	tenfold, fiftyfold, deep, scattered := standard, standard, standard, standard
	tenfold.Rows, fiftyfold.Rows = 10*standard.Rows, 50*standard.Rows
	deep.Contacts, deep.EarlierBatches, deep.Days = 100_000_000, 100, 89
	scattered.EarlierBatches = 3000
	return []job{
		{"standard", "1M rows of Parquet against 1M opt-outs and 10M contacts", standard, besidePeers("parquet"), "", ""},
		{"ten-batches", "ten batches of 1M rows, three at a time, over HTTP to a warm service", standard, measureTenBatches, "", "standard"},
		{"10m-rows", "10M rows", tenfold, besidePeers("parquet"), "", ""},
		{"100m-contacts", "1M rows against 100M contacts", deep, besidePeers("parquet"), "", ""},
		{"small-batches", "1,000 rows in the running service, against 100M contacts", deep, measureSmallBatches, "", "100m-contacts"},
		{"3000-batches", "1M rows against 10M contacts from 3,000 batches", scattered, besidePeers("parquet"), "", ""},
		{"csv", "1M rows of CSV", standard, besidePeers("csv"), "", "standard"},
		{"kills", "a run and its load, killed again and again", standard, measureKills, "", "standard"},
		{"rules", "the standard job with more to do", standard, raceOf(ruleContenders), "", "standard"},
		{"countries", "1M rows of each country, from an empty state and without regions", standard, raceOf(countryContenders), "", ""},
		{"readers", "convert to Parquet, with 100,000 rows and with 1M", standard, raceOf(readerContenders), "", "standard"},
		{"xlsx", "1M rows of xlsx to Parquet, with inline and with shared strings", standard, measureWorkbooks, "", "standard"},
		{"parts", "the standard job from partitioned folders", standard, raceOf(partContenders), "", "standard"},
		{"metrics", "18 metrics by province, of 1M rows", standard, raceOf(metricContenders), "", "standard"},
		{"reports", "a report of 1,000 batches, each with 18 metrics by province and area code", standard, raceOf(reportContenders), "", "standard"},
		{"explain", "explain a number that is in each of 100 batches of 1M rows", standard, raceOf(explainContenders), "", ""},
		{"diff", "diff of 10M rows a side, shuffled within each 100,000", tenfold, raceOf(diffContenders), "", ""},
		{"diff-shuffled", "diff of 10M rows a side, in unrelated orders", tenfold, raceOf(diffContenders), "", ""},
		{"diff-50m", "diff of 50M rows a side, shuffled within each 100,000", fiftyfold, raceOf(diffContenders), "", ""},
		{"kafka", "the standard job through a broker, pushed as a file or waiting as JSON rows", standard, measureKafka, "-kafka", "standard"},
		{"service-memory", "the service over 200 batches of 100,000 rows", standard, measureServiceMemory, "-kafka", "standard"},
		{"cluster", "the standard job, posted to a lone service and to a leader", standard, measureCluster, "-kafka", "standard"},
		{"cluster-changes", "opt-outs and small batches, in a lone service and in a cluster of three", standard, measureChanges, "-kafka", "standard"},
		{"failover", "from the leader's end to the next opt-out, with the default settings", standard, measureFailover, "-kafka", "standard"},
		{"join", "an empty node joins a cluster that has 100M contacts", deep, measureJoin, "-kafka", "100m-contacts"},
		{"baseline", "the standard job without a cluster, beside another build", standard, raceOf(baselineContenders), "-baseline", "standard"},
		{"extract", "10M rows out of PostgreSQL", tenfold, raceOf(extractContenders), "-postgres", ""},
		{"copy", "1M rows into PostgreSQL, without a cap", standard, loading(delivery.Copy), "-postgres", ""},
		{"rate", "four batches at once under one cap, two of them large", standard, loading(delivery.Rate), "-postgres", ""},
		{"load-memory", "a load of 1M rows, and one of 10M", standard, loading(delivery.Memory), "-postgres", ""},
		{"health", "pgbench beside a load of 1M rows, paced by health and at fixed rates", standard, loading(delivery.Gentle), "-postgres", ""},
		{"latency", "pgbench at 60% of its peak, while four batches of 500,000 rows load", standard, loading(delivery.Latency), "-postgres", ""},
	}
}

func jobNames() (names []string) {
	for _, j := range jobs() {
		names = append(names, j.name)
	}
	return names
}

func loading(measure func(*delivery.Lab)) func(workspace) error {
	return func(w workspace) error {
		lab := &delivery.Lab{URL: w.postgres, Folder: w.folder, Sluice: w.sluice, Rows: w.Rows, Rounds: w.rounds, Found: w.found}
		return lab.Run(measure)
	}
}
