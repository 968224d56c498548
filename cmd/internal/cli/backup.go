package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Write the whole state to one file, also while the service runs",
		Long: `Write a consistent copy of the DND list, the contacts, the batches and their rows to a zip
file that only you can read. The file holds no configuration and no passwords.`,
		Example: "  sluice backup /mnt/backups/sluice-$(date +%F).zip",
		Run: a.action(func(ctx context.Context, args []string) error {
			if err := a.needState(); err != nil {
				return err
			}
			a.readsReplica = true
			return a.writeFile(args[0], stream.CreatePrivateOutput, func(out io.Writer) error {
				return a.call(ctx, func(client *api.Client) error { return client.Backup(ctx, out) })
			})
		}),
	}
}

func (a *app) restoreCommand() *cobra.Command {
	var confirm bool
	command := &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill an empty state folder from a backup",
		Long: `Fill an empty state folder from a backup. A backup lacks all later opt-outs and contacts.
So without --confirm, the command only prints a warning and exits with 4.`,
		Example: "  sluice restore sluice-2026-06-30.zip --state /var/lib/sluice --confirm",
		Run:     a.action(func(ctx context.Context, args []string) error { return a.restore(ctx, args[0], confirm) }),
	}
	command.Flags().BoolVar(&confirm, "confirm", false, "restore, although later opt-outs and contacts are missing")
	return command
}

func (a *app) restore(ctx context.Context, path string, confirm bool) error {
	c, err := a.configure()
	if err != nil {
		return err
	}
	backup, err := stream.OpenBackup(path, c.State)
	if err != nil {
		return err
	}
	defer backup.Close()
	taken := backup.Time.Format(momentLayout)
	notify(`this backup is of %s. All later opt-outs and contacts are missing from it, and people who were erased since are back.
sluice recover reads back what the targets' tables still have, and new batches are held until then if the tables have more than the backup.
Repeat the other changes with dnd import, history import and erase, or those people could be called`, taken)
	if !confirm {
		a.status = exitUndecided
		notify("nothing was restored: pass --confirm to go on")
		return nil
	}
	if err := backup.Restore(ctx, userName(), c.Settings, a.now); err != nil {
		return err
	}
	a.print(map[string]any{"state": c.State, "backup": backup.Manifest}, func() {
		a.printTable("<<", [][]string{{"restored", printable(c.State)}, {"as of", taken}, {"batches", count(backup.Batches)}, {"dnd list", count(backup.DNDEntries) + " listed"}})
	})
	return nil
}
