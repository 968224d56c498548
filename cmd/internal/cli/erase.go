package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

func (a *app) eraseCommand() *cobra.Command {
	var person string
	command := &cobra.Command{
		Use:   "erase NUMBER",
		Short: "Remove a person from the state and the databases, and keep only a DND entry",
		Long: `Blank a person's rows in all stored batches, delete them from the databases, and forget
their contacts. Only a DND entry stays, so that they are never called. This cannot
be undone. The output ends with the places that sluice cannot erase from.

If the profile has a person column, the same customer's other numbers are erased too.`,
		Example: "  sluice erase 13800138000\n  sluice erase --person C1042",
		Run: a.action(func(ctx context.Context, args []string) error {
			return showPending(ctx, a, a.printErasure, func(client *api.Client) (stream.Erasure, []stream.PendingChange, error) {
				erase, subject := client.Erase, firstArg(args)
				if person != "" {
					erase, subject = client.ErasePerson, person
				}
				done, err := erase(ctx, subject)
				return done, done.Pending, err
			})
		}),
	}
	addPersonFlag(command, &person)
	a.addCountryFlag(command)
	a.addLoginFlag(command)
	return command
}

func (a *app) printErasure(done stream.Erasure) {
	a.print(done, func() {
		a.printTable("<<", [][]string{
			{"number", cmp.Or(strings.Trim(done.Number+", "+strings.Join(done.OtherNumbers, ", "), ", "), "none")},
			{"rows blanked", count(done.Rows)}, {"batches", cmp.Or(strings.Join(done.Batches, ", "), "none")},
			{"contacts forgotten", count(done.Contacts)}, {"dnd", "listed for good"},
		})
		if done.Number == "" && len(done.OtherNumbers)+done.Rows+done.Contacts == 0 && !done.Incomplete {
			a.printWarnings([]string{"nothing was stored under this id: check its spelling"})
		}
		a.printPending(done.Pending)
		a.printList("sluice cannot reach", done.Unreachable)
	})
	if done.Incomplete {
		a.flush()
		a.report(errors.New("a batch could not be read, so it may still have the person: restore its file and run this command again, or take it back with sluice batch undo --contacts keep"))
	}
}
