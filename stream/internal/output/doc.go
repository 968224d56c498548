// Package output chooses rows of a tagged batch, and writes them to a file that appears whole or not at all.
package output
