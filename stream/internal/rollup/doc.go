// Package rollup adds up the counts and metrics that audits store, into a report by any grouping.
package rollup
