package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
)

// notify writes a line to standard error.
func notify(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "sluice:", fmt.Sprintf(format, args...))
}

// plainLog prints logged warnings and errors as ordinary messages of the command.
type plainLog struct{}

func (plainLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (l plainLog) WithAttrs([]slog.Attr) slog.Handler             { return l }
func (l plainLog) WithGroup(string) slog.Handler                  { return l }

func (plainLog) Handle(_ context.Context, record slog.Record) error {
	for attribute := range record.Attrs {
		record.Message += ": " + attribute.Value.String()
	}
	notify("%s", record.Message)
	return nil
}
