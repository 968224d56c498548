package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"time"

	"sluice/cmd/internal/api"
	"sluice/cmd/internal/config"
	"sluice/state"
	"sluice/stream"
)

// An owner holds a state folder's lock, and answers other commands while it does.
type owner struct {
	store  *state.Store
	engine *stream.Engine
	server *api.Server
}

// openState returns [state.ErrBusy] if the folder has another owner.
func openState(c config.Config, cacheBytes int64) (*state.Store, error) {
	store, err := state.Open(c.State, state.Options{CacheBytes: cacheBytes, Node: c.Cluster.Name != "", Fatal: func(err error) {
		notify("%s", stream.Classify(err).Message)
		os.Exit(exitFailed)
	}})
	if err != nil && !errors.Is(err, state.ErrBusy) && c.Cluster.Name != "" {
		err = fmt.Errorf("%w\nIf the cluster has been founded, there is an easier way: move this folder aside, and sluice serve rebuilds it", err)
	}
	if err == nil && store.Created() && c.Cluster.Name == "" {
		path, _ := filepath.Abs(c.State)
		notify("created the state folder %s, with an empty DND list and no contacts", path)
	}
	return store, err
}

// userName returns the name for the change log. Under sudo, it is the name of the user who ran sudo.
func userName() string {
	name := cmp.Or(os.Getenv("SLUICE_USER"), os.Getenv("SUDO_USER"))
	if current, err := user.Current(); name == "" && err == nil {
		return current.Username
	}
	return cmp.Or(name, "user "+strconv.Itoa(os.Getuid()))
}

func (a *app) becomeOwner(ctx context.Context, c config.Config) (*owner, error) {
	store, err := openState(c, 0)
	if err != nil {
		return nil, err
	}
	member, _ := store.Membership()
	switch isReplica := member.Cluster != ""; {
	case isReplica && a.readsReplica:
		notify("this node has stopped, so its state may lack the cluster's latest changes, and the Kafka batches that are not audited yet")
	case isReplica || c.Cluster.Name != "":
		return nil, errors.Join(fmt.Errorf("no service runs on %s, and a cluster's state can only be used through one: start sluice serve here, or use another node", c.State), store.Close())
	}
	o := &owner{store: store}
	if o.engine, err = stream.NewEngine(store, c.Settings, a.now); err == nil {
		o.engine = o.engine.As(api.Unverified(userName()))
		if member.Cluster == "" {
			o.engine.Recover(ctx)
		}
		o.server, err = api.Serve(c.State, api.Host{Engine: func() *stream.Engine { return o.engine }, Stale: member.Cluster != ""})
	}
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return o, nil
}

// findService returns nil unless sluice serve owns the folder.
func findService(ctx context.Context, folder string) *api.Client {
	client, err := api.Connect(ctx, folder)
	if err != nil {
		return nil
	} else if !client.Owner.Serving {
		client.Close()
		return nil
	}
	return client
}

func (o *owner) close(ctx context.Context) error {
	o.server.Close(ctx)
	o.engine.Close()
	return o.store.Close()
}

// whileBusy repeats try until the folder is not busy. After waiting for quiet, it tells the user once.
func whileBusy(ctx context.Context, folder string, quiet time.Duration, try func() error) error {
	for start, reported := time.Now(), false; ; {
		if err := try(); !errors.Is(err, state.ErrBusy) {
			return err
		}
		if !reported && time.Since(start) >= quiet {
			notify("waiting for another sluice, which owns the state folder %s", folder)
			reported = true
		}
		if err := stream.Sleep(ctx, 20*time.Millisecond); err != nil {
			return fmt.Errorf("while waiting for the state folder: %w", err)
		}
	}
}

// call sends one request to the state folder's owner. If there is no owner, this process becomes the
// owner during the request. So every command goes through the same API.
func (a *app) call(ctx context.Context, request func(*api.Client) error) error {
	c, err := a.configure()
	if err != nil {
		return err
	}
	return whileBusy(ctx, c.State, 2*time.Second, func() error {
		self, busy := a.becomeOwner(ctx, c)
		if busy != nil && !errors.Is(busy, state.ErrBusy) {
			return busy
		}
		client, err := api.Connect(ctx, c.State)
		if err == nil {
			if client.Owner.Serving && (c.Path == "" || c.Path == client.Owner.Config) {
				client.UseService(a.reading, c.Settings.Login)
			} else {
				client.UseSettings(c.Settings)
			}
			client.ActAs(userName())
			err = request(client)
			client.Close()
		} else if self == nil {
			return busy // the owner is starting or stopping
		}
		if self != nil {
			err = errors.Join(err, self.close(ctx))
		}
		return err
	})
}

// callService sends one request to sluice serve, and fails if it is not running.
func (a *app) callService(ctx context.Context, request func(*api.Client) error) error {
	c, err := a.configure()
	if err != nil {
		return err
	}
	client := findService(ctx, c.State)
	if client == nil {
		return fmt.Errorf("no service runs on the state folder %s: start one with sluice serve", c.State)
	}
	defer client.Close()
	client.ActAs(userName())
	return request(client)
}

// show prints the answer to a request. It releases the folder first, so that a pager blocks no other command.
func show[Answer any](ctx context.Context, a *app, print func(Answer), request func(*api.Client) (Answer, error)) error {
	var answer Answer
	err := a.call(ctx, func(client *api.Client) (err error) {
		answer, err = request(client)
		return err
	})
	if err == nil {
		print(answer)
	}
	return err
}

// needState fails if the folder has no state. Otherwise a mistyped folder would give an empty backup, or pass verification.
func (a *app) needState() error {
	c, err := a.configure()
	if err == nil && !state.Exists(c.State) {
		err = usage("there is no state in %s: check --state and --config", c.State)
	}
	return err
}
