// Package settings holds the configuration and validates it: profiles, sinks, targets, limits and retention.
// It also has the calendar, which turns the clock and typed dates into days in the configured time zone.
package settings
