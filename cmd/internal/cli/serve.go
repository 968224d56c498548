package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/config"
	"sluice/cmd/internal/service"
	"sluice/state"
)

type serveFlags struct {
	listen   string
	takeOver bool
	drain    time.Duration
}

func (a *app) serveCommand() *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use:   "serve",
		Short: "Take batches from Kafka, an inbox and HTTP, and deliver them in the background",
		Long: `Run as a service. Other commands go through it meanwhile, sluice run too.
SIGTERM drains it. SIGHUP reloads the profiles, and keeps the old ones if the new ones are invalid.`,
		Example: "  sluice serve --config /etc/sluice.yaml\n  sluice serve --country CN --listen 127.0.0.1:9000",
		Run:     a.action(func(ctx context.Context, _ []string) error { return a.serve(ctx, f) }),
	}
	flags := command.Flags()
	flags.StringVar(&f.listen, "listen", "", "the API's `ADDR`, or none (default: http.listen, else 127.0.0.1:8080)")
	flags.BoolVar(&f.takeOver, "take-over", false, "take over the Kafka topics from a state folder that has been lost")
	flags.DurationVar(&f.drain, "drain", 20*time.Second, "the `TIME` that audits and loads get to finish after SIGTERM")
	a.addReadingFlags(command)
	return command
}

func (a *app) serve(ctx context.Context, f serveFlags) (err error) {
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	configure := func() (config.Config, error) {
		c, err := a.configure()
		c.HTTP.Listen = cmp.Or(f.listen, c.HTTP.Listen)
		return c, err
	}
	c, err := configure()
	if err != nil {
		return err
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(serviceGCPercent)
	}
	var store *state.Store
	err = whileBusy(ctx, c.State, 2*time.Second, func() (err error) {
		if client := findService(ctx, c.State); client != nil {
			client.Close()
			return usage("another sluice serve owns the state folder %s: stop it first", c.State)
		}
		store, err = openState(c, serviceCacheBytes)
		return err
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	if a.json {
		slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	}
	s, err := service.Start(ctx, store, service.Options{Config: c, TakeOver: f.takeOver, Now: a.now})
	if err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			slog.Info("draining", "at_most", f.drain)
			s.Stop(f.drain)
			return nil
		case err := <-s.Failed():
			s.Stop(0)
			return err
		case <-reloads:
			c, err := configure()
			if err == nil {
				err = s.Reload(ctx, c)
			}
			if err != nil {
				slog.Error("the configuration was not reloaded, and the old one stays in force", "error", err)
			}
		}
	}
}

const (
	// serviceCacheBytes keeps about 25M contacts ready for the next batch.
	serviceCacheBytes = 48 << 20
	// A batch's arrays have no pointers, so a collection is cheap however large they are. Collecting sooner saves a quarter of the memory.
	serviceGCPercent = 50
)
