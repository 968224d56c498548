package stream

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/state"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/input"
	"sluice/stream/internal/naming"
	"sluice/stream/internal/output"
)

// BatchOptions are the choices that every way of bringing a batch has. All may be empty.
type BatchOptions struct {
	Profile  string
	Sender   string
	Batch    string // the id
	Date     string
	Replace  bool
	Contacts string // [ContactsFree] or [ContactsKeep], with Replace
	DryRun   bool
}

// Validate checks what needs no settings.
func (o BatchOptions) Validate() error {
	if o.Batch != "" {
		if err := naming.CheckBatchID(o.Batch); err != nil {
			return fault.Usagef("--batch: %v", err)
		}
	}
	if o.Sender != "" {
		if err := naming.CheckName(o.Sender); err != nil {
			return fault.Usagef("--sender: %v", err)
		}
	}
	if o.Contacts != "" && !o.Replace {
		return fault.Usagef("--contacts is about the version that is replaced: add --replace, or leave it out")
	}
	return checkContacts(o.Contacts)
}

// RunOptions apply to all files of one [Engine.Run].
type RunOptions struct {
	BatchOptions
	// Out is a file for the tagged rows.
	Out     string
	Writing Writing
	// Sink, a name or a URL, and Table take the place of the profile's targets.
	Sink, Table string
	// Rows says which rows those get. If it is empty, Out gets all and Sink those that are ok.
	Rows string
	// Progress is told of input bytes as they are read, from several goroutines. It may be nil.
	Progress func(bytes int)
	// Stdin is what the path [StandardInput] stands for. [Spool] gives it.
	Stdin Arrival
	// Preview, if it is not nil, gets a dry run's rows in place of the file Out, whose extension still names the format.
	Preview func(Receipt) io.Writer
}

// A run is one call of [Engine.Run] or [Engine.Submit]. Each of its batches has a copy.
type run struct {
	*Engine
	RunOptions
	*dryRunState
	profile  Profile
	routes   []route
	given    func() (given, error)
	approved *approval // nil unless the batch was held

	arrival Arrival
	date    arrow.Date32
}

// A dryRunState is what a dry run would have committed so far, which its later files must see.
type dryRunState struct {
	dryReleases []state.Release
	reserved    map[string]*record
}

// Run audits each file or folder as a batch. They are read side by side, and commit in
// the order given. report is called once for each, in that order, with the
// reason if it was not recorded or its output not written. Run itself fails
// only for a wrong call, before any file is read. Deliveries go on after it has
// returned: see [Engine.Await].
func (e *Engine) Run(ctx context.Context, paths []string, options RunOptions, report func(Receipt, error)) error {
	r, err := e.newRun(ctx, paths, options)
	if err != nil {
		return err
	}
	tickets := make(chan *Ticket, len(paths))
	go func() {
		defer close(tickets)
		var last *Ticket
		for _, path := range paths {
			last = r.submit(ctx, options.Arrival(path), last)
			tickets <- last
		}
	}()
	for ticket := range tickets {
		report(ticket.Wait())
	}
	return nil
}

// Arrival returns that of one of a run's paths.
func (o RunOptions) Arrival(path string) Arrival {
	if path == StandardInput && o.Stdin.Parts != nil {
		return o.Stdin
	}
	return Arrival{Name: path}
}

func (e *Engine) newRun(ctx context.Context, paths []string, options RunOptions) (r *run, err error) {
	if err := options.Validate(paths, e.settings); err != nil {
		return nil, err
	}
	r = &run{Engine: e, RunOptions: options, dryRunState: &dryRunState{reserved: map[string]*record{}}}
	if r.Profile, r.profile, err = e.settings.Profile(r.Profile); err != nil {
		return nil, err
	}
	if r.routes, err = e.settings.routes(r.profile, r.Sink, r.Table, r.Rows); err != nil {
		return nil, err
	}
	e.dispatcher.remember(r.Sink)
	if r.Progress == nil {
		r.Progress = func(int) {}
	}
	from := r.profile.From(r.Sender)
	r.profile.Input, r.profile.Rename, r.profile.Senders = from.Input, from.Rename, nil
	r.given = sync.OnceValues(func() (given, error) { return e.loadReferenceData(ctx, r.profile.Profile) })
	_, err = e.argumentDay("--date", r.Date, 0)
	return r, err
}

// Validate lets a wrong call be refused before it waits for a state folder, or creates one.
func (o RunOptions) Validate(paths []string, settings Settings) error {
	_, profile, err := settings.Profile(o.Profile)
	_, targetErr := settings.routes(profile, o.Sink, o.Table, o.Rows)
	return cmp.Or(o.ValidateFiles(paths), err, profile.Validate(), targetErr)
}

// ValidateFiles is the part of [RunOptions.Validate] that needs no settings.
func (o RunOptions) ValidateFiles(paths []string) error {
	switch {
	case len(paths) > 1 && cmp.Or(o.Batch, o.Out) != "":
		return fault.Usagef("--batch and --out are for one file, and there are %d: run them one by one, or use sluice batch export afterwards", len(paths))
	case o.Preview != nil && !o.DryRun:
		return fault.Usagef("out is for a dry run: export the rows of a recorded batch afterwards")
	}
	return cmp.Or(o.BatchOptions.Validate(), output.CheckRows(o.Rows), o.checkOut(paths))
}

func (o RunOptions) checkOut(paths []string) error {
	if o.Out == "" {
		if o.Rows != "" && cmp.Or(o.Sink, o.Table) == "" {
			return fault.Usagef("--rows chooses what --out or --sink gets: add one, or leave it out")
		}
		if o.Writing != (Writing{}) {
			return fault.Usagef("--raw and the --out-… flags are about --out: add it, or leave them out")
		}
		return nil
	}
	if slices.ContainsFunc(paths, func(path string) bool { return input.SameFile(path, o.Out) }) {
		return fault.Usagef("--out %s is the input itself: choose another name", o.Out)
	}
	_, err := o.Writing.For(o.Out)
	return err
}
