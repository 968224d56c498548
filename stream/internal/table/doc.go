// Package table holds what the file formats have in common.
package table
