// Package audit turns a list into a committed batch: it reads the list, has package rules judge the rows, and records the result.
// It also replays, replaces, holds, approves and undoes batches.
//
// A batch goes through these files in order: run.go, submit.go, read.go, judge.go and commit.go.
package audit
