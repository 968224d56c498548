// Package redact hides phone numbers in text that people only look at: errors, logs, previews and reports.
package redact
