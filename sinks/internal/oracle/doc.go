// Package oracle is the dialect of Oracle 12.2 and later, which takes rows by go-ora's array binds.
package oracle
