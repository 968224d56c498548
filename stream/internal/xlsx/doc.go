// Package xlsx reads and writes Excel's workbooks.
//
// It writes with excelize, but reads the XML itself: that library's streaming reader cannot tell a
// date from a number, ignores damage, and does not limit a cell's size.
package xlsx
