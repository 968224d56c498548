// Package input opens a list: a file, a folder of part files, or a pipe.
// It reads the list as a table, whatever its format. The formats themselves are in package formats.
package input
