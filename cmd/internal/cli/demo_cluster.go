package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"sluice/cmd/internal/demo"
	"sluice/stream"
)

func (a *app) demoCluster(ctx context.Context, o demo.Options) error {
	o.Opened = func(c demo.Console) {
		a.print(c, func() {
			a.printf("%sThere you can have the leader step down, look up %s, or drop in %s\n", tokensText(c), c.Number, c.List)
			a.printf("The nodes keep running until Ctrl-C.\n")
		})
		a.flush()
	}
	if err := demo.RunCluster(ctx, demo.ClusterOptions{Options: o, Nodes: logNodes, Loading: logLoading, Checked: a.printChecks}); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "\nNothing was lost, and no row was loaded twice. Remove %s when you are done.\n", o.Folder)
	return nil
}

func logNodes(s stream.ClusterStatus) {
	for _, n := range s.Nodes {
		doing := "follows"
		if n.Node == s.Leader {
			doing = "leads"
		}
		fmt.Fprintf(os.Stderr, "  node %s: %s\n", n.Node, cmp.Or(n.Problem, doing+", and loads "+strings.Join(n.Sinks, " and ")))
	}
}

func logLoading(loaded, rows int) {
	fmt.Fprintf(os.Stderr, "  loaded %7s of %s rows\n", count(loaded), count(rows))
}

func (a *app) printChecks(checks []demo.Check) {
	var rows [][]string
	for _, c := range checks {
		verdict := "  ok"
		if !c.Passed() {
			verdict = "  FAILED"
		}
		a.print(c, func() { rows = append(rows, []string{verdict, c.What, count(c.Got), "expected", count(c.Want)}) })
	}
	a.printTable("<<><>", rows)
	a.flush()
}
