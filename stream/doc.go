// Package stream takes a batch from its source to its receipt, and carries out every other operation on the state.
// The command line, the HTTP API and the sources in kafka, inbox and staging all call the same [Engine].
//
// This package is only the public API. The work is done in the packages under internal, where each type's
// fields are documented. Each of those packages imports only the layers before it:
//
//  0. fault and redact classify errors and hide numbers. The format packages, column and naming build on them. blob is the shared store.
//  1. input opens lists, output writes tagged rows, and rollup adds up counts.
//  2. shape changes rows for a target.
//  3. settings holds the configuration, and batch the stored model.
//  4. repo holds the commit lock and the stored files.
//  5. deliver keeps the targets in line with the records.
//  6. audit, lists, upkeep, query and convert carry out the operations, and cluster replicates the state. They never import each other.
//
// Above this package, internal/source holds the life cycle that kafka, inbox and staging share.
package stream
