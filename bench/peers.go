package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/bench/internal/process"
)

// The peers are scripts in the folder peers, named for their Python packages.
var peerNames = []string{"polars", "duckdb", "pyspark", "fastexcel"}

// auditPeers are those that do the standard job.
var auditPeers = peerNames[:3]

func (h *harness) findPeers() error {
	for name := range strings.SplitSeq(h.peers, ",") {
		if !slices.Contains(peerNames, name) {
			return fmt.Errorf("there is no peer %q: choose from %s", name, strings.Join(peerNames, ", "))
		}
		if version, err := process.Run(".", h.python, "-c", fmt.Sprintf("import %[1]s; print(%[1]s.__version__)", name)); err == nil {
			h.versions[name] = string(bytes.TrimSpace(version.Output))
		} else {
			note("%s is left out, as %s does not have it: pip install -r bench/peers/requirements.txt", name, h.python)
		}
	}
	return nil
}

// installed returns those of the named peers that are installed.
func (h *harness) installed(names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return h.versions[name] == "" })
}

// besidePeers returns the audit of a batch in this format.
func besidePeers(format string) func(workspace) error {
	return func(w workspace) error {
		err := w.prepare()
		contenders := []contender{w.audit("batch." + format)}
		for _, name := range w.installed(auditPeers...) {
			contenders = append(contenders, w.peer(name, format))
		}
		if format == "csv" {
			err = errors.Join(err, writeFile(w.path("batch.csv"), w.WriteCSV))
		} else {
			size, sizeErr := folderBytes(w.path("state"))
			w.found.AddFigure(stateFigure, float64(size)/float64(w.Contacts), "bytes a contact")
			err = errors.Join(err, sizeErr)
		}
		if err != nil {
			return err
		}
		for i, c := range contenders {
			contenders[i] = w.afterReading("batch."+format, c)
		}
		return w.race(append(contenders, w.floors("batch."+format)...))
	}
}

// afterReading first brings a file into the page cache, so that no contender pays to fetch it for the others.
func (w workspace) afterReading(name string, c contender) contender {
	run := c.run
	c.run = func() (process.Sample, error) {
		file, err := os.Open(w.path(name))
		if err != nil {
			return process.Sample{}, err
		}
		defer file.Close()
		if _, err := io.Copy(io.Discard, file); err != nil {
			return process.Sample{}, err
		}
		return run()
	}
	return c
}

func (w workspace) peer(name, format string) contender {
	return contender{name: name, run: func() (process.Sample, error) {
		if err := errors.Join(os.RemoveAll(w.path(name+".parquet")), os.RemoveAll(w.path(name+"-released.parquet"))); err != nil {
			return process.Sample{}, err
		}
		return w.script("with_"+name+".py", w.day(), format)
	}}
}

// script runs a peer. It uses the time that the peer prints, which excludes the interpreter's start.
func (w workspace) script(name string, args ...string) (process.Sample, error) {
	s, err := process.Run(w.folder, w.python, append([]string{filepath.Join(w.scripts, name)}, args...)...)
	if err == nil {
		s.Took, err = time.ParseDuration(string(bytes.TrimSpace(s.Output)))
	}
	return s, err
}
