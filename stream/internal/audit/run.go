package audit

import (
	"cmp"
	"context"
	"io"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/deliver"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/input"
	"sluice/stream/internal/output"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/retry"
	"sluice/stream/internal/settings"
)

// A Service audits batches. It is safe for concurrent use.
type Service struct {
	// Observe, if set, gets each audit's receipt and duration.
	Observe func(batch.Receipt, time.Duration)

	repo       *repo.Repo
	config     *settings.Config
	dispatcher *deliver.Dispatcher
	slots      chan struct{} // one for each batch that is in memory
	logins     *retry.Logins // of the unattended batches, under this configuration
	// judging lets one batch at a time go from its look-ups to its commit, so that batches do not invalidate each other's.
	judging *sync.Mutex
	// toppingUp lets one top-up at a time draw, so that no two draw the same row.
	toppingUp *sync.Mutex
}

// New returns the service of a store.
func New(r *repo.Repo, config *settings.Config, dispatcher *deliver.Dispatcher) *Service {
	return &Service{
		repo: r, config: config, dispatcher: dispatcher,
		slots: make(chan struct{}, runtime.GOMAXPROCS(0)+1), logins: new(retry.Logins), judging: new(sync.Mutex), toppingUp: new(sync.Mutex),
	}
}

// With returns the same service under another actor or configuration.
func (s *Service) With(r *repo.Repo, config *settings.Config, dispatcher *deliver.Dispatcher) *Service {
	logins := s.logins
	if config != s.config {
		logins = new(retry.Logins)
	}
	return &Service{s.Observe, r, config, dispatcher, s.slots, logins, s.judging, s.toppingUp}
}

// Busy reports whether any batch is being audited.
func (s *Service) Busy() bool { return len(s.slots) > 0 }

// RunOptions apply to all files of one run.
type RunOptions struct {
	batch.BatchOptions
	// Rename maps old column names to new ones, over those of the configuration. Unless it is nil, the sender's remembered mapping does not apply.
	Rename map[string]string
	// Out is a file for the tagged rows.
	Out     string
	Writing formats.Writing
	// Sink (a name or a URL) and Table override the profile's targets.
	Sink, Table string
	// Rows says which rows Out and Sink get. By default Out gets all, and Sink those that are ok.
	Rows string
	// Progress, if set, is called with the number of input bytes as they are read, from several goroutines.
	Progress func(bytes int)
	// Stdin is what the path - stands for.
	Stdin input.Arrival
	// Preview, if set, returns the writer that gets a dry run's rows in place of the file Out. Out's extension still names the format.
	Preview func(batch.Receipt) io.Writer

	beforeCommit func() error // see [Unattended]
	byOperator   bool         // it is an approval or a top-up, and no sender's list
}

// Arrival returns the arrival for one of a run's paths.
func (o RunOptions) Arrival(path string) input.Arrival {
	if path == input.Stdin && o.Stdin.Parts != nil {
		return o.Stdin
	}
	return input.Arrival{Name: path}
}

func (o RunOptions) export() output.Export {
	return output.Export{Name: o.Out, Rows: o.Rows, Writing: o.Writing}
}

// Validate lets a caller refuse a wrong call before it waits for a state folder, or creates one.
func (o RunOptions) Validate(paths []string, s settings.Settings) error {
	if o.Correct && o.Profile == "" { // only the state knows the profile
		return o.ValidateFiles(paths)
	}
	_, profile, err := s.Profile(o.Profile)
	_, targetErr := settings.Routes(s, profile, o.Sink, o.Table, o.Rows)
	return cmp.Or(o.ValidateFiles(paths), err, profile.Validate(), targetErr)
}

// ValidateFiles is the part of [RunOptions.Validate] that needs no settings.
func (o RunOptions) ValidateFiles(paths []string) error {
	switch {
	case len(paths) > 1 && (o.Batch != "" || o.Out != ""):
		return fault.Usagef("--batch and --out are for one file, and there are %d: run them one by one, or use sluice batch export afterwards", len(paths))
	case o.Preview != nil && !o.DryRun:
		return fault.Usagef("out is for a dry run: export the rows of a recorded batch afterwards")
	}
	return cmp.Or(fault.BlameSender(o.BatchOptions.Validate()), settings.CheckMapping(settings.Mapping{Rename: o.Rename}), output.CheckRows(o.Rows), o.checkOut(paths))
}

func (o RunOptions) checkOut(paths []string) (err error) {
	switch {
	case o.Out == "" && o.Rows != "" && o.Sink == "" && o.Table == "":
		err = fault.Usagef("--rows chooses what --out or --sink gets: add one, or leave it out")
	case o.Out == "" && o.Writing != formats.Writing{}:
		err = fault.Usagef("--raw and the --out-… flags are about --out: add it, or leave them out")
	case o.Out == "":
	case slices.ContainsFunc(paths, func(path string) bool { return input.SameFile(path, o.Out) }):
		err = fault.Usagef("--out %s is the input itself: choose another name", o.Out)
	default:
		_, err = o.export().Target()
	}
	return err
}

// A run is one call of Run, Submit, Approve or TopUp. Each of its batches gets a copy, with its own arrival and date.
type run struct {
	RunOptions
	repo       *repo.Repo
	config     *settings.Config
	dispatcher *deliver.Dispatcher
	logins     *retry.Logins
	judging    *sync.Mutex

	profile   settings.Profile
	routes    []settings.Route
	reference func() (referenceData, error) // loaded once for all batches
	dry       *dryRunState
	held      *repo.BatchFile // the batch that is being approved, or nil
	topUp     *topUp          // nil for any other batch

	preferredSheet string
	remembered     bool // the profile has the sender's remembered mapping

	arrival input.Arrival
	date    arrow.Date32
}

// origin returns the batch whose stored rows are audited again, or nil for a new list.
func (r *run) origin() *repo.BatchFile {
	if r.topUp != nil {
		return r.topUp.pool
	}
	return r.held
}

// A dryRunState is what a dry run would have committed so far. The run's later files must see it.
type dryRunState struct {
	releases []state.Release
	records  map[string]*batch.Record
}

func (s *Service) newRun(ctx context.Context, o RunOptions, p settings.Profile, routes []settings.Route) *run {
	if o.Progress == nil {
		o.Progress = func(int) {}
	}
	return &run{
		RunOptions: o, repo: s.repo, config: s.config, dispatcher: s.dispatcher, logins: s.logins, judging: s.judging, profile: p, routes: routes,
		reference: sync.OnceValues(func() (referenceData, error) { return s.loadReferenceData(ctx, p.Profile) }),
		dry:       &dryRunState{records: map[string]*batch.Record{}},
	}
}

// startRun validates a call, and resolves its profile and targets.
func (s *Service) startRun(ctx context.Context, paths []string, o RunOptions) (_ *run, err error) {
	o.Sender = cmp.Or(s.repo.Sender(), o.Sender)
	if o.Correct {
		if o.BatchOptions, err = s.inherit(o.BatchOptions); err != nil {
			return nil, err
		}
	}
	name, p, err := s.config.Profile(o.Profile)
	if err := cmp.Or(o.Validate(paths, s.config.Settings), err); err != nil {
		return nil, err
	}
	routes, _ := settings.Routes(s.config.Settings, p, o.Sink, o.Table, o.Rows) // Validate has checked them
	s.dispatcher.RememberLogin(o.Sink)
	if o.Correct && o.Sink == "" && o.Table == "" {
		if routes, err = s.keepTargets(o.Batch, routes); err != nil {
			return nil, err
		}
	}
	o.Profile, p = name, settings.ForSender(p, o.Sender)
	if _, err := s.config.FlagDay("--date", o.Date, 0); err != nil {
		return nil, err
	}
	r := s.newRun(ctx, o, p, routes)
	return r, r.applyMapping()
}

// Run audits each path as a batch, and calls report for each in order.
func (s *Service) Run(ctx context.Context, paths []string, o RunOptions, report func(batch.Receipt, error)) error {
	r, err := s.startRun(ctx, paths, o)
	if err != nil {
		return err
	}
	tickets := make(chan *Ticket, len(paths))
	go func() {
		defer close(tickets)
		var last *Ticket
		for _, path := range paths {
			last = s.submit(ctx, *r, o.Arrival(path), last)
			tickets <- last
		}
	}()
	for ticket := range tickets {
		report(ticket.Wait())
	}
	return nil
}
