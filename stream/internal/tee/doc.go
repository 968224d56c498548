// Package tee writes the same bytes to several files, while its caller makes the next ones.
package tee
