// Package sinks loads batches into databases: each row exactly once, and no faster than the database can handle.
//
// A [Sink] is one database, with one token bucket, two lanes and a health monitor. A [Job] runs one [Load] under those limits, and retries
// until it is done. ledger.go explains why no row arrives twice. An [Extraction] reads tables with the same connections and types.
package sinks
