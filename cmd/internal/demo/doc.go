// Package demo runs the service, or a cluster of three, on made-up lists, with a broker and a database in its own process.
package demo
