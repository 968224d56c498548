package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show whether the service is ready, which lists wait or are late, and which withdrawals are pending",
		Long:  "Show how sluice serve is doing. If it is not running or not ready, the exit status is 1.",
		Run: a.action(func(ctx context.Context, _ []string) error {
			return a.callService(ctx, func(client *api.Client) error {
				status, err := client.Status(ctx)
				if err == nil {
					a.print(status, func() { a.printStatus(status) })
				}
				if !status.Ready {
					a.status = exitFailed
				}
				return err
			})
		}),
	}
}

func (a *app) printStatus(s api.Status) {
	rows := [][]string{{"service", cmp.Or(s.Problem, "ready")}, {"listen", cmp.Or(s.Listen, api.NoListen)}}
	if k := s.Kafka; k != nil {
		text := fmt.Sprintf("%s records behind, %s bytes in the spool, %s rejected", count(int(k.Lag)), count(int(k.SpoolBytes)), count(int(k.Rejected)))
		if k.Paused {
			text = "paused, as the spool is full: " + text
		}
		rows = append(rows, []string{"kafka", printable(cmp.Or(k.Error, text))})
		if k.Warning != "" {
			rows = append(rows, []string{"warning", printable(k.Warning)})
		}
	}
	if s.AwaitsRecovery {
		rows = append(rows, []string{"restored", "new batches are held: run sluice recover"})
	}
	if len(s.PendingChanges) > 0 {
		rows = append(rows, []string{"pending", fmt.Sprintf("%s rows, the oldest for %v", count(s.PendingRows), time.Duration(s.PendingSeconds)*time.Second)})
	}
	if s.UnsentNotifications > 0 {
		rows = append(rows, []string{"notify", count(s.UnsentNotifications) + " not sent yet: see the service's log"})
	}
	a.printTable("<<", rows)
	a.printPending(s.PendingChanges)
	a.printInputs("WAITS", s.Pending)
	a.printInputs("NEEDS ATTENTION", s.Attention)
	a.printHeld(s.Held)
	if len(s.Expected) > 0 {
		a.printf("\n")
		a.printExpected(s.Expected)
	}
}

func (a *app) printHeld(held []stream.HeldBatch) {
	if len(held) == 0 {
		return
	}
	rows := [][]string{{}, {"HELD BATCH", "PROFILE", "SENDER", "REASON"}}
	for _, b := range held {
		rows = append(rows, []string{b.Batch, b.Profile, b.Sender, printable(b.Reason)})
	}
	a.printTable("<<<<", rows)
}

func (a *app) printInputs(title string, inputs []stream.Pending) {
	if len(inputs) == 0 {
		return
	}
	rows := [][]string{{}, {"VIA", "NAME", "BYTES", title}}
	for _, p := range inputs {
		rows = append(rows, []string{p.Via, printable(p.Name), count(int(p.Bytes)), printable(p.Waiting)})
	}
	a.printTable("<<><", rows)
}
