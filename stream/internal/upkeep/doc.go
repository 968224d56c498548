// Package upkeep maintains the state folder: it erases a person, purges old data, backs up, restores and verifies.
package upkeep
