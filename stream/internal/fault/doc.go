// Package fault classifies errors. An error's kind tells the caller whether to try again, fix the call, or fix the input.
package fault
