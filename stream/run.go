package stream

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/state"
)

// BatchOptions are the choices that every way of bringing a batch has. All may be empty.
type BatchOptions struct {
	Profile  string
	Batch    string // the id
	Date     string
	Replace  bool
	Contacts string // [ContactsFree] or [ContactsKeep], with Replace
	DryRun   bool
}

func (o BatchOptions) validate() error {
	if o.Batch != "" {
		if err := checkName(o.Batch, maxBatchID); err != nil {
			return usage("--batch: %v", err)
		}
	}
	if o.Contacts != "" && !o.Replace {
		return usage("--contacts is about the version that is replaced: add --replace, or leave it out")
	}
	return checkContacts(o.Contacts)
}

// RunOptions apply to all files of one [Engine.Run].
type RunOptions struct {
	BatchOptions
	// Out is a file for the tagged rows.
	Out string
	// Sink, a name or a URL, and Table take the place of the profile's targets.
	Sink, Table string
	// Rows says which rows those get. If it is empty, Out gets all and Sink those that are ok.
	Rows string
	// Progress is told of input bytes as they are read, from several goroutines. It may be nil.
	Progress func(bytes int)
}

// A run is one call of [Engine.Run].
type run struct {
	*Engine
	RunOptions
	profile Profile
	routes  []route
	date    arrow.Date32
	places  func() (*rules.Places, error)

	// What a dry run would have committed so far, which its later files must see.
	rehearsed []state.Release
	reserved  map[string]*record
}

// Run audits each file as a batch. They are read side by side, and commit in
// the order given. report is called once for each, in that order, with the
// reason if it was not recorded or its output not written. Run itself fails
// only for a wrong call, before any file is read. Deliveries go on after it has
// returned: see [Engine.Await].
func (e *Engine) Run(ctx context.Context, paths []string, options RunOptions, report func(Receipt, error)) error {
	r, err := e.newRun(ctx, paths, options)
	if err != nil {
		return err
	}
	// Each slot is a batch in memory. The one being committed has left the queue.
	queue := make(chan func() (*intake, error), max(1, runtime.GOMAXPROCS(0)-1))
	go func() {
		defer close(queue)
		for _, path := range paths {
			taken := sync.OnceValues(func() (*intake, error) { return r.take(ctx, path) })
			queue <- taken
			go taken() //nolint:errcheck // the queue's reader gets the result
		}
	}()
	for _, path := range paths {
		receipt := Receipt{Batch: r.Batch, Profile: r.Profile, Date: formatDay(r.date), File: filepath.Base(path)}
		in, err := (<-queue)()
		if err == nil {
			receipt, err = r.finish(ctx, in, receipt)
			in.discard()
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", path, err)
			if !receipt.Recorded() {
				receipt = receipt.fail(err)
			}
			receipt.Error = Classify(err).Message
		}
		report(receipt, err)
	}
	return nil
}

func (e *Engine) newRun(ctx context.Context, paths []string, options RunOptions) (r *run, err error) {
	if err := options.Validate(paths, e.settings); err != nil {
		return nil, err
	}
	r = &run{Engine: e, RunOptions: options, reserved: map[string]*record{}}
	if r.Profile, r.profile, err = e.settings.profile(r.Profile); err != nil {
		return nil, err
	}
	if r.routes, err = e.settings.routes(r.profile, r.Sink, r.Table, r.Rows); err != nil {
		return nil, err
	}
	e.courier.remember(r.Sink)
	if r.Progress == nil {
		r.Progress = func(int) {}
	}
	r.places = sync.OnceValues(func() (*rules.Places, error) { return e.loadPlaces(ctx, r.profile.Profile) })
	r.date, err = e.argumentDay("--date", r.Date, e.today())
	return r, err
}

// Validate lets a wrong call be refused before it waits for a state folder, or creates one.
func (o RunOptions) Validate(paths []string, settings Settings) error {
	if len(paths) > 1 && cmp.Or(o.Batch, o.Out) != "" {
		return usage("--batch and --out are for one file, and there are %d: run them one by one, or use sluice batch export afterwards", len(paths))
	}
	_, profile, err := settings.profile(o.Profile)
	_, targetErr := settings.routes(profile, o.Sink, o.Table, o.Rows)
	return cmp.Or(o.validate(), checkRows(o.Rows), o.checkOut(paths), err, profile.Validate(), targetErr)
}

func (o RunOptions) checkOut(paths []string) error {
	if o.Out == "" {
		if o.Rows != "" && cmp.Or(o.Sink, o.Table) == "" {
			return usage("--rows chooses what --out or --sink gets: add one, or leave it out")
		}
		return nil
	}
	for _, path := range paths {
		in, inErr := os.Stat(path)
		if out, outErr := os.Stat(o.Out); inErr == nil && outErr == nil && os.SameFile(in, out) {
			return usage("--out %s is the input itself: choose another name", o.Out)
		}
	}
	_, err := outputFormat(o.Out)
	return err
}
