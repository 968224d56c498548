// Command bench measures sluice on generated data: beside Polars, DuckDB and
// Spark SQL once all have given the same verdicts, and against itself. Run it
// from the root of the repository.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"sluice/bench/internal/process"
	"sluice/bench/internal/result"
)

type options struct {
	jobs, python, peers, out, keep, kafka, postgres, baseline string
	rounds, shrink                                            int
}

func main() {
	var o options
	flag.StringVar(&o.jobs, "jobs", "standard,kills", "all, targets, or any of "+strings.Join(jobNames(), ","))
	flag.StringVar(&o.python, "python", "python3", "the Python that has the peers")
	flag.StringVar(&o.peers, "peers", strings.Join(peerNames, ","), "those to run, if they are installed")
	flag.StringVar(&o.out, "out", "bench-results", "the folder for the JSON and the charts")
	flag.StringVar(&o.keep, "keep", "", "a new folder to leave the data in (default: a temporary one)")
	flag.StringVar(&o.kafka, "kafka", "", "the HOST:PORT of a broker on which jobs may create topics")
	flag.StringVar(&o.postgres, "postgres", "", "the URL of a database of the harness's own: it drops the schema sluice_bench and pgbench's tables")
	flag.StringVar(&o.baseline, "baseline", "", "the absolute path of another build of sluice, such as the last release")
	flag.IntVar(&o.rounds, "rounds", 5, "timed runs of each contender")
	flag.IntVar(&o.shrink, "shrink", 1, "divide the sizes by this, for the checks alone")
	flag.Parse()
	if err := run(o); err != nil {
		note("%v", err)
		os.Exit(1)
	}
}

func note(format string, args ...any) { fmt.Fprintf(os.Stderr, "bench: "+format+"\n", args...) }

// chosenJobs leaves out those whose server was not given, unless they were asked for by name.
func (o options) chosenJobs() (chosen []job, _ error) {
	if o.rounds < 1 || o.shrink < 1 || o.shrink > 1000 {
		return nil, fmt.Errorf("-rounds is %d and -shrink %d: both must be at least 1, and -shrink at most 1000", o.rounds, o.shrink)
	}
	groups := map[string][]string{"all": jobNames(), "targets": targetJobs}
	servers := map[string]string{"-kafka": o.kafka, "-postgres": o.postgres, "-baseline": o.baseline}
	for name := range strings.SplitSeq(o.jobs, ",") {
		names, isGroup := groups[name]
		if !isGroup {
			names = []string{name}
		}
		for _, name := range names {
			at := slices.Index(jobNames(), name)
			if at < 0 {
				return nil, fmt.Errorf("there is no job %q: choose from all, targets, %s", name, strings.Join(jobNames(), ", "))
			}
			switch j := jobs()[at]; {
			case j.needs == "" || servers[j.needs] != "":
				j.Rows, j.DND, j.Contacts, j.Prefixes = j.Rows/o.shrink, j.DND/o.shrink, j.Contacts/o.shrink, j.Prefixes/o.shrink
				chosen = append(chosen, j)
			case isGroup:
				note("%s is left out, as it needs %s", name, j.needs)
			default:
				return nil, fmt.Errorf("the job %s needs %s", name, j.needs)
			}
		}
	}
	return chosen, nil
}

// A harness is what all jobs of a run share.
type harness struct {
	options
	root, sluice, scripts string
	date                  time.Time
	versions              map[string]string // of sluice, and of the peers that are installed
}

func run(o options) error {
	chosen, err := o.chosenJobs()
	if err != nil {
		return err
	}
	folder := o.keep
	if folder == "" {
		folder, err = os.MkdirTemp("", "sluice-bench")
		defer os.RemoveAll(folder)
	} else {
		err = os.Mkdir(folder, 0o777)
	}
	if err != nil {
		return err
	}
	h, err := newHarness(o, folder)
	if err != nil {
		return err
	}
	found := result.Run{Date: h.date.Format(time.DateOnly), Machine: describeMachine(), Versions: h.versions}
	for i, j := range chosen {
		note("running %s", j.name)
		w := h.workspace(j)
		if err := w.runJob(); err != nil {
			return fmt.Errorf("%s: %w", j.name, err)
		}
		fmt.Println(w.found.Table())
		found.Jobs = append(found.Jobs, *w.found)
		if o.shrink == 1 {
			found.Targets = judge(found.Jobs)
		}
		if o.keep == "" && !slices.ContainsFunc(chosen[i+1:], func(later job) bool { return later.data() == j.data() }) {
			err = os.RemoveAll(w.folder) // all jobs together would fill a disk
		}
		if err := errors.Join(err, found.Save(o.out, hasFloor)); err != nil {
			return err
		}
	}
	if found.Targets != nil {
		fmt.Println("targets\n" + result.TargetTable(found.Targets))
	}
	note("the JSON and the charts are in %s", o.out)
	return nil
}

func newHarness(o options, folder string) (*harness, error) {
	root, rootErr := filepath.Abs(folder)
	scripts, scriptsErr := filepath.Abs(filepath.Join("bench", "peers"))
	if _, err := os.Stat(scripts); err != nil {
		return nil, errors.New("run it from the root of the repository")
	} else if err := errors.Join(rootErr, scriptsErr, os.Setenv("CGO_ENABLED", "0")); err != nil {
		return nil, err
	}
	h := &harness{o, root, filepath.Join(root, "sluice.exe"), scripts, time.Now().UTC(), map[string]string{}}
	if _, err := process.Run(".", "go", "build", "-o", h.sluice, "./cmd/sluice"); err != nil {
		return nil, err
	}
	version, err := process.Run(".", h.sluice, "version")
	if err != nil {
		return nil, err
	}
	h.versions["sluice"] = string(bytes.TrimPrefix(bytes.TrimSpace(version.Output), []byte("sluice version ")))
	return h, h.findPeers()
}

func describeMachine() string {
	machine := fmt.Sprintf("%d cores, %s/%s", runtime.GOMAXPROCS(0), runtime.GOOS, runtime.GOARCH)
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); model != nil {
		return string(model[1]) + ", " + machine
	}
	return machine
}
