// Package cell reads single cells: as text, as a key to compare, as a number and as a date.
package cell
