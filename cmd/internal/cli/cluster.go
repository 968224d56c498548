package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

func (a *app) clusterCommand() *cobra.Command {
	return group("cluster", "Look after the nodes of a cluster",
		&cobra.Command{
			Use:   "status",
			Short: "Show the leader, and each node's roles, lag and sinks",
			Long:  "Show the cluster as this machine's node sees it. If it knows no leader, the exit status is 1.",
			Run: a.showCluster(func(ctx context.Context, client *api.Client, _ []string) (stream.ClusterStatus, error) {
				return client.Cluster(ctx)
			}),
		},
		&cobra.Command{
			Use:   "step-down",
			Short: "Have the leader hand over to another node",
			Long:  "Have the leader hand over, and wait until another node leads. It can be run on any node.",
			Run: a.showCluster(func(ctx context.Context, client *api.Client, _ []string) (stream.ClusterStatus, error) {
				return client.StepDown(ctx)
			}),
		},
		&cobra.Command{
			Use:   "forget NODE",
			Short: "Remove a node that will not return",
			Long: `Remove a stopped node from the list, so that no erasure waits for it.
Its state folder has the contacts and the stored rows, so destroy that first.`,
			Example: "  sluice cluster forget old-host",
			Run: a.showCluster(func(ctx context.Context, client *api.Client, args []string) (stream.ClusterStatus, error) {
				return client.Forget(ctx, args[0])
			}),
		})
}

func (a *app) showCluster(request func(context.Context, *api.Client, []string) (stream.ClusterStatus, error)) func(*cobra.Command, []string) {
	return a.action(func(ctx context.Context, args []string) error {
		return a.callService(ctx, func(client *api.Client) error {
			status, err := request(ctx, client, args)
			if err != nil {
				return err
			}
			a.print(status, func() { a.printCluster(status) })
			if status.Leader == "" {
				a.status = exitFailed
			}
			return nil
		})
	})
}

func (a *app) printCluster(s stream.ClusterStatus) {
	rows := [][]string{{"cluster", s.Name}, {"this node", printable(s.Node)}, {"leader", printable(cmp.Or(s.Leader, "none"))}}
	if !s.Snapshot.IsZero() {
		rows = append(rows, []string{"snapshot", s.Snapshot.Local().Format(momentLayout)})
	}
	a.printTable("<<", rows)
	rows = [][]string{{}, {"NODE", "ADDRESS", "ROLES", "LAG", "SINKS", "STATE"}}
	for _, n := range s.Nodes {
		state := "follows"
		if n.Node == s.Leader {
			state = "leads"
		}
		row := []string{n.Node, n.Address, strings.Join(n.Roles, ","), count(int(n.Lag)), strings.Join(n.Sinks, ","), cmp.Or(n.Problem, state)}
		for i, cell := range row {
			row[i] = printable(cmp.Or(cell, "-"))
		}
		rows = append(rows, row)
	}
	a.printTable("<<<><<", rows)
}
