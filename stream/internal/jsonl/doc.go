// Package jsonl reads and writes rows that are JSON objects: one on each line, or all in an array. A
// column is text unless it is given a type. A number keeps its digits, and an array or an object its JSON.
package jsonl
