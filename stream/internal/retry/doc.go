// Package retry decides when work that nobody attends is tried again.
package retry
