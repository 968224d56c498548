// Package convert has the commands that work on files and need no state: convert, inspect, diff and extract.
package convert
