package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"sluice/stream"
)

// The exit statuses. If several apply, the highest is used.
const (
	exitFailed    = 1
	exitUsage     = 2
	exitRefused   = 3
	exitUndecided = 4
)

// An app is one call of the program.
type app struct {
	configPath, statePath string
	json                  bool
	reading               stream.Reading
	login                 string        // a sink's URL, for its password
	timeout               time.Duration // of the whole command; zero means none
	// readsReplica means that the command may read the folder of a cluster's node that has stopped.
	readsReplica bool

	now    func() time.Time
	out    *bufio.Writer // keeps the first error of standard output
	status int
}

// Main runs the command that args name, and returns the exit status. now is the clock.
func Main(args []string, now func() time.Time) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	slog.SetDefault(slog.New(plainLog{}))
	a := &app{now: now, out: bufio.NewWriter(os.Stdout)}
	root := a.rootCommand()
	root.SetArgs(args)
	if command, err := root.ExecuteContextC(ctx); err != nil {
		a.report(usage("%s\nSee %s --help", strings.TrimSpace(err.Error()), command.CommandPath()))
	}
	if err := a.out.Flush(); err != nil {
		a.report(fmt.Errorf("the result cannot be printed: %w", err))
	}
	return a.status
}

func (a *app) rootCommand() *cobra.Command {
	root := group("sluice", "Audit contact lists for phone surveys",
		a.demoCommand(), a.runCommand(), a.serveCommand(), a.statusCommand(), a.clusterCommand(), a.pushCommand(), a.initCommand(), a.convertCommand(), a.extractCommand(), a.diffCommand(), a.applyCommand(),
		a.dndCommand(), a.historyCommand(), a.resultsCommand(), a.batchCommand(), a.mappingCommand(), a.sinkCommand(), a.explainCommand(), a.reportCommand(), a.quotaCommand(), a.expectedCommand(),
		a.eraseCommand(), a.logCommand(), a.userCommand(), a.backupCommand(), a.restoreCommand(), a.recoverCommand(), a.verifyCommand(), a.purgeCommand(), a.versionCommand())
	root.Long = `sluice tags every row of a contact list (a well-formed number, the right
region, a duplicate, on the do-not-disturb list, surveyed too recently), and
remembers who was released so that nobody is called twice. It loads the rows
into Oracle, PostgreSQL or SQLite, each once and at a pace that the database can handle.

Exit status: 0 done, 1 failed (try again), 2 wrong call or configuration,
3 input refused and nothing recorded, 4 needs a decision.`
	root.Example = `  sluice demo
  sluice run contacts.csv --country CN --out tagged.csv
  sluice dnd add 13800138000 --country CN --reason "asked by phone"
  sluice explain 13800138000 --country CN`
	root.Version, root.SilenceErrors, root.SilenceUsage = readBuild().String(), true, true
	root.PersistentPreRunE = func(command *cobra.Command, args []string) error {
		return errors.Join(refuseEmpty(command.Flags(), args), readEnvironment(command.Flags()))
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.configPath, "config", "", "the configuration `FILE` (default "+defaultConfig+", if it is there) [$SLUICE_CONFIG]")
	flags.StringVar(&a.statePath, "state", "", "the state `FOLDER` (default: the configuration's, else sluice in your data folder) [$SLUICE_STATE]")
	flags.BoolVar(&a.json, "json", false, "print results as JSON [$SLUICE_JSON]")
	return root
}

// group returns a command that only holds subcommands. By default, cobra would report success for a mistyped subcommand.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: name + " COMMAND", Short: short, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2, DisableFlagsInUseLine: true}
	parent.FParseErrWhitelist.UnknownFlags = true // they belong to the command that was meant
	parent.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return parent.Help()
		}
		if near := parent.SuggestionsFor(args[0]); len(near) > 0 {
			return fmt.Errorf("there is no such command: did you mean %s?", strings.Join(near, " or "))
		}
		return errors.New("there is no such command")
	}
	for _, command := range commands {
		if command.Args == nil {
			command.Args = checkArgs
		}
		parent.AddCommand(command)
	}
	return parent
}

// checkArgs checks the number of arguments against a command's Use, such as "export ID FILE" or "add NUMBER...".
// --person takes the place of a number.
func checkArgs(command *cobra.Command, args []string) error {
	wanted := strings.Fields(command.Use)[1:]
	switch hasPerson := command.Flags().Changed("person"); {
	case hasPerson && len(args) > 0 && !strings.Contains(command.Use, "..."):
		return errors.New("give either a number or --person, and not both")
	case hasPerson:
	case len(args) == 0 && len(wanted) > 0 && command.Flags().Lookup("person") != nil:
		return errors.New("NUMBER or --person is missing")
	case len(args) < len(wanted):
		return fmt.Errorf("%s is missing", strings.TrimSuffix(wanted[len(args)], "..."))
	case len(args) > len(wanted) && !strings.Contains(command.Use, "..."):
		return fmt.Errorf("there are too many arguments for %q: quote one that has spaces", command.Use)
	}
	return nil
}

// refuseEmpty refuses empty values. A script's unset variable would otherwise silently select a default.
func refuseEmpty(flags *pflag.FlagSet, args []string) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		if flag.Value.String() == "" && flag.Name != "reason" {
			err = fmt.Errorf("--%s is empty: give it a value, or leave it out", flag.Name)
		}
	})
	if len(args) > 0 && args[0] == "" {
		err = errors.New("the first argument is empty")
	}
	return err
}

func readEnvironment(flags *pflag.FlagSet) error {
	for _, name := range []string{"config", "state", "json"} {
		variable := "SLUICE_" + strings.ToUpper(name)
		if value := os.Getenv(variable); value != "" && !flags.Changed(name) && flags.Set(name, value) != nil {
			return fmt.Errorf("%s is %s: it must be true or false", variable, strconv.Quote(value))
		}
	}
	return nil
}

// action applies --timeout, and reports run's error itself. So the only errors that reach cobra are usage errors.
func (a *app) action(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) {
	return func(command *cobra.Command, args []string) {
		ctx := command.Context()
		if a.timeout < 0 {
			a.report(usage("--timeout is negative: give a time such as 10m"))
			return
		} else if a.timeout > 0 {
			var cancel func()
			ctx, cancel = context.WithTimeout(ctx, a.timeout)
			defer cancel()
		}
		if err := run(ctx, args); err != nil {
			a.report(err)
		}
	}
}

func (a *app) report(err error) {
	problem, status := stream.Classify(err), exitFailed
	switch problem.Kind {
	case stream.Usage, stream.NotFound:
		status = exitUsage
	case stream.Refused:
		status = exitRefused
	case stream.Failed, stream.Unavailable:
	}
	a.status = max(a.status, status)
	notify("%s", problem.Message)
}

func usage(format string, args ...any) error {
	return &stream.Error{Kind: stream.Usage, Message: fmt.Sprintf(format, args...)}
}
