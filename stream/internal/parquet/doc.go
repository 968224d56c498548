// Package parquet reads Parquet files page by page, and adds columns to them
// without rewriting the ones they have.
//
// It walks the pages itself, for three reasons: the pages of one column decode on all cores, their
// memory is reused, and every size in a damaged file is checked before use.
package parquet
