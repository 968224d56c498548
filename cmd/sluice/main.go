// Command sluice audits contact lists for phone surveys, and remembers who was released.
package main

import (
	"os"
	"time"

	"sluice/cmd/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], time.Now)) }
