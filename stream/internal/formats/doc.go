// Package formats reads a table from a file of any format, and writes one.
package formats
