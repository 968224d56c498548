// Package column finds columns in a header by name, in any letter case and spacing.
// It knows the usual names of the phone and region columns, and the columns that an audit appends.
package column
