//go:build !linux

package cli

func reserveHugePages() {}
