// Package batch defines what is stored about a batch, and how that may change: its record, receipt,
// deliveries and amendments. It does no I/O. The JSON names of these types are part of the stored format.
package batch
