package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

func (a *app) recoverCommand() *cobra.Command {
	var acceptLoss bool
	command := &cobra.Command{
		Use:   "recover",
		Short: "After a restore, read the missing contacts and opt-outs back from the tables",
		Long: `A restored state holds new batches if its targets have more than the backup, or cannot be asked.
This command reads the missing contacts and opt-outs back from the tables, says what they could
not tell, and lifts the hold. If a target cannot be read, the hold stays and the exit status is 4.`,
		Example: "  sluice recover",
		Run: a.action(func(ctx context.Context, _ []string) error {
			if err := a.needState(); err != nil {
				return err
			}
			return showPending(ctx, a, a.printRecovery, func(client *api.Client) (stream.Recovery, []stream.PendingChange, error) {
				done, err := client.RecoverLoss(ctx, acceptLoss)
				return done, done.Pending, err
			})
		}),
	}
	command.Flags().BoolVar(&acceptLoss, "accept-loss", false, "lift the hold without reading anything back. People may then be called twice, or after opting out")
	a.addLoginFlag(command)
	return command
}

func (a *app) printRecovery(r stream.Recovery) {
	a.print(r, func() {
		a.printTable("<>", [][]string{{"loads read back", count(len(r.Batches))}, {"contacts", count(r.Contacts)}, {"opt-outs", count(r.OptOuts)}})
		a.printPending(r.Pending)
		a.printList("no table could tell", r.Missing)
	})
	a.flush()
	if !r.Lifted {
		a.status = max(a.status, exitUndecided)
		notify("new batches are still held: run sluice recover again when every target can be read, or import what is missing and pass --accept-loss")
	} else if len(r.Held) > 0 {
		notify("these batches are still held, and sluice batch approve releases each: %s", strings.Join(r.Held, ", "))
	}
}
