// Package shape changes rows on their way out: it selects, renames, decodes and masks columns,
// and lays a load out as files for a target that is a folder.
package shape
