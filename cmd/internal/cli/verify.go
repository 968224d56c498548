package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

func (a *app) verifyCommand() *cobra.Command {
	var noTargets bool
	command := &cobra.Command{
		Use:   "verify",
		Short: "Check the stored files, the state and the targets against each other",
		Long: `Read every contact, every stored file and each table's view, and check that nobody on the DND
list can be called. It changes nothing. If something is wrong, the exit status is 1.`,
		Run: a.action(func(ctx context.Context, _ []string) error {
			if err := a.needState(); err != nil {
				return err
			}
			return show(ctx, a, a.printVerification, func(client *api.Client) (stream.Verification, error) { return client.Verify(ctx, !noTargets) })
		}),
	}
	command.Flags().BoolVar(&noTargets, "no-targets", false, "do not check the databases")
	a.addLoginFlag(command)
	return command
}

func (a *app) printVerification(v stream.Verification) {
	has := func(result string) bool {
		return slices.ContainsFunc(v.Findings, func(f stream.Finding) bool { return f.Result == result })
	}
	verdict := "all agree"
	switch {
	case !v.OK:
		verdict, a.status = "something is wrong", max(a.status, exitFailed)
	case has(stream.FindingWarning) && has(stream.FindingSkipped):
		verdict = "no damage found, but see the warnings, and not everything was checked"
	case has(stream.FindingWarning):
		verdict = "nothing is damaged, but see the warnings"
	case has(stream.FindingSkipped):
		verdict = "no damage found, but not everything was checked"
	}
	a.print(v, func() {
		var rows [][]string
		for _, f := range v.Findings {
			rows = append(rows, []string{f.Result, printable(f.Subject), printable(f.Detail)})
		}
		a.printTable("<<<", rows)
		a.printf("%s (batches: %s, stored files: %s, deliveries: %s)\n", verdict, count(v.Batches), count(v.Files), count(v.Deliveries))
	})
}
