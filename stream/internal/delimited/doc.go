// Package delimited reads and writes CSV and similar formats. Every cell is text.
package delimited
