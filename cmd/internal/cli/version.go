package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// A build is what the Go tool has stamped into the binary.
type build struct {
	Version string `json:"version"`
	Commit  string `json:"commit,omitempty"`
	Go      string `json:"go"`
}

func readBuild() build {
	b := build{Version: "(devel)", Go: runtime.Version()}
	if info, ok := debug.ReadBuildInfo(); ok {
		b.Version = info.Main.Version
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				b.Commit = setting.Value
			}
		}
	}
	return b
}

func (b build) String() string {
	if b.Commit == "" {
		return b.Version + ", " + b.Go
	}
	return b.Version + ", commit " + b.Commit + ", " + b.Go
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Run: func(*cobra.Command, []string) {
			b := readBuild()
			a.print(b, func() { a.printf("sluice version %s\n", b) })
		},
	}
}
