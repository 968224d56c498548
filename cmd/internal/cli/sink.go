package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/sinks"
	"sluice/stream"
)

func (a *app) sinkCommand() *cobra.Command {
	return group("sink", "Watch, control, set up and test the databases",
		a.sinkListCommand(), a.sinkPauseCommand(), a.sinkResumeCommand(), a.sinkRateCommand(), a.sinkDDLCommand(), a.sinkCheckCommand())
}

func (a *app) sinkListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "Show each sink, and its batches' lane, progress, rate, time left and reason for waiting",
		Run: a.action(func(ctx context.Context, _ []string) error {
			return show(ctx, a, a.printSinks, func(client *api.Client) ([]stream.SinkStatus, error) { return client.Sinks(ctx) })
		}),
	}
}

func (a *app) printSinks(all []stream.SinkStatus) {
	if len(all) == 0 && !a.json {
		notify("no sink is configured, and no delivery is open")
	}
	for i, s := range all {
		if i > 0 && !a.json {
			a.printf("\n")
		}
		a.printSink(s)
	}
}

func (a *app) printSink(s stream.SinkStatus) {
	a.print(s, func() {
		rows := [][]string{{"sink", s.Name}}
		if !strings.Contains(s.Name, ":") && s.URL != "" {
			rows = append(rows, []string{"url", s.URL})
		}
		rows = append(rows, []string{"pace", describePace(s)})
		if s.Reading != nil {
			rows = append(rows, []string{"health", describeReading(*s.Reading)})
		}
		a.printTable("<<", rows)
		a.printDiffs(s.Diffs)
		a.printRefused(s.Refused)
		if len(s.Deliveries) == 0 {
			return
		}
		rows = [][]string{{}, {"BATCH", "TABLE", "LANE", "DONE", "OF", "ROWS/S", "LEFT", "STATUS"}}
		for _, d := range s.Deliveries {
			done, all := rowsDone(d.Delivery)
			rows = append(rows, []string{d.Batch, d.Table, d.Lane, count(done), count(all), count(d.RowsPerSecond), timeLeft(d.Delivery), describeDelivery(d.Delivery)})
		}
		a.printTable("<<<>>>><", rows)
	})
}

func (a *app) printRefused(deliveries []stream.BatchDelivery) {
	if len(deliveries) == 0 {
		return
	}
	rows := [][]string{{}, {"BATCH", "TABLE", "REFUSED", "OF"}}
	for _, d := range deliveries {
		rows = append(rows, []string{d.Batch, d.Table, count(d.Refused), count(d.Rows)})
	}
	a.printTable("<<>>", rows)
}

func describePace(s stream.SinkStatus) string {
	pace := "no cap"
	if s.RowsPerSecond > 0 {
		pace = "up to " + count(s.RowsPerSecond) + " rows a second"
	}
	if s.RateSet {
		pace += " (set by sink rate)"
	}
	switch {
	case s.Paused && s.PausedUntil.IsZero():
		return "paused, then " + pace
	case s.Paused:
		return "paused until " + s.PausedUntil.Format(time.DateTime) + ", then " + pace
	case s.Health < 1:
		return pace + fmt.Sprintf("; health allows %.0f%% of full speed", 100*s.Health)
	}
	return pace
}

func describeReading(r sinks.Reading) string {
	slowdown := fmt.Sprintf("an estimated slowdown of %.1f, with a bound of %v; chunks of %.0f ms", r.Slowdown, r.Bound, r.ChunkMillis)
	switch r.Others {
	case sinks.OthersNone:
		return "nobody else is using the database"
	case sinks.OthersUnknown:
		return fmt.Sprintf("the probe takes %.1f ms, and %.1f ms at rest: %s. It cannot count the sessions: see sluice sink check", r.ProbeMillis, r.ProbeMillisAtRest, slowdown)
	}
	return fmt.Sprintf("%.1f other sessions are active, and %.1f at rest: %s", r.Sessions, r.SessionsAtRest, slowdown)
}

// sinkAction returns a command's Run function, which sends order to the sink named by the first argument.
func (a *app) sinkAction(order func(ctx context.Context, client *api.Client, sink string) (stream.SinkStatus, error)) func(*cobra.Command, []string) {
	return a.action(func(ctx context.Context, args []string) error {
		return show(ctx, a, a.printSink, func(client *api.Client) (stream.SinkStatus, error) {
			return order(ctx, client, sinks.ResolveURL(".", args[0]))
		})
	})
}

func (a *app) sinkPauseCommand() *cobra.Command {
	var period time.Duration
	command := &cobra.Command{
		Use:     "pause NAME",
		Short:   "Stop writing to a sink. The pause survives a restart",
		Example: "  sluice sink pause crm --for 30m",
		Run: a.sinkAction(func(ctx context.Context, client *api.Client, sink string) (stream.SinkStatus, error) {
			return client.PauseSink(ctx, sink, period)
		}),
	}
	command.Flags().DurationVar(&period, "for", 0, "resume after this `TIME`, such as 30m (default: at sink resume)")
	return command
}

func (a *app) sinkResumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "resume NAME",
		Short: "End a sink's pause",
		Run: a.sinkAction(func(ctx context.Context, client *api.Client, sink string) (stream.SinkStatus, error) {
			status, err := client.ResumeSink(ctx, sink)
			if err != nil {
				return status, err
			}
			status.Deliveries = status.Deliveries[:0]
			pending, err := client.AwaitPending(ctx)
			if err != nil {
				return status, err
			}
			return status, reportPending(slices.DeleteFunc(pending, func(c stream.PendingChange) bool { return c.Sink != status.Name }), client.Owner.Serving)
		}),
	}
}

func (a *app) sinkRateCommand() *cobra.Command {
	var rate *int
	return &cobra.Command{
		Use:   "rate NAME N",
		Short: "Cap a sink at N rows a second",
		Long: `Cap a sink at N rows a second, starting now. The cap survives a restart. 0 means no cap.
The word default goes back to the configured rate and its schedule.`,
		Example: "  sluice sink rate crm 20000\n  sluice sink rate crm default",
		Args: cobra.MatchAll(checkArgs, func(_ *cobra.Command, args []string) error {
			if args[1] == "default" {
				return nil
			}
			rows, err := strconv.Atoi(strings.NewReplacer(",", "", "_", "").Replace(args[1]))
			if err != nil {
				return fmt.Errorf("the rate is %q: it must be a whole number, or default", args[1])
			}
			rate = &rows
			return nil
		}),
		Run: a.sinkAction(func(ctx context.Context, client *api.Client, sink string) (stream.SinkStatus, error) {
			return client.SetRate(ctx, sink, rate)
		}),
	}
}
