// Package query answers questions about the state, and changes nothing:
// receipts, a batch's rows, reports, and everything that is known about one number.
package query
