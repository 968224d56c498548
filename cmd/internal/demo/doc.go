// Package demo runs the service on made-up lists, with a broker and a database in its own process.
package demo
