// Package postgres is the dialect of PostgreSQL, which takes rows by binary COPY.
package postgres
