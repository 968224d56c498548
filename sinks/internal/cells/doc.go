// Package cells converts Arrow values to those of a table's columns, and back. A conversion is exact, or it fails.
package cells
