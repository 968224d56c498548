package cli

import (
	"context"
	"slices"
	"strings"

	"sluice/cmd/internal/config"
	"sluice/sinks"
	"sluice/stream"
)

// runInputs prepares a run's inputs. If the arguments name databases, it extracts the batch, and passes it on as standard input.
func (a *app) runInputs(ctx context.Context, c config.Config, paths []string, from sinks.Selection, options *stream.RunOptions) (_ []string, discard func(), err error) {
	if from.Table+from.Query == "" && !slices.ContainsFunc(paths, isDatabaseURL) {
		if from.Where+from.ShardColumn != "" || from.RowsPerSecond != 0 {
			return nil, nil, usage("--where, --shard-column and --rows-per-second are about reading a database: give its URL in place of the file, or leave them out")
		}
		inputs, discard, err := arrivals(ctx, paths, c.Settings.Limits)
		if at := slices.Index(paths, stream.StandardInput); err == nil && at >= 0 {
			options.Stdin = inputs[at]
		}
		return paths, discard, err
	}
	if from.Table+from.Query == "" && options.Sink != "" {
		return nil, nil, usage("with --sink, --table is the sink's: name the table to read with --source-table")
	} else if from.Table+from.Query == "" {
		from.Table, options.Table = options.Table, ""
	}
	one := []string{stream.StandardInput}
	if err := options.ValidateFiles(one); err != nil {
		return nil, nil, err
	}
	bar := newRowBar("extracting")
	defer bar.close()
	from.Columns = a.reading.Input().Columns
	options.Stdin, discard, err = stream.ExtractBatch(ctx, c.Settings, stream.ExtractOptions{From: paths, Selection: from, Progress: bar.add})
	return one, discard, err
}

func isDatabaseURL(text string) bool {
	scheme, _, found := strings.Cut(text, ":")
	return found && slices.Contains([]string{"oracle", "postgres", "postgresql", "sqlite"}, strings.ToLower(scheme))
}
