// Package diff finds the rows that differ between two tables, exactly and in bounded memory.
//
// Each row becomes a record of bytes, which are equal only if its values are. A hash of its
// key sends the record to one of many buckets on disk, so that the rows with one key meet in
// one bucket, which fits the processor's cache. There the records are compared. Those that
// differ go to disk once more, by their position, and so come back in the tables' own order.
//
// In most snapshots, most rows are unchanged and in nearly the same order. So both tables are read side by
// side. Two identical rows that meet in a sliding window form a pair, and only the hash of its key is kept.
package diff
