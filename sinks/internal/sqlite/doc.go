// Package sqlite is the dialect of SQLite, which is built in.
package sqlite
