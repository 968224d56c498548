// Package target is the contract between the loader and a database's dialect. The loader owns pacing, retry, the
// ledger and the search for refused rows. A dialect only writes statements, moves rows, and classifies errors.
package target
