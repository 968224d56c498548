package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"sluice/bench/internal/process"
)

// A contender does a workplace's job, and leaves NAME.parquet there. Each run starts from the same state.
type contender struct {
	name string
	run  func(workplace) (process.Sample, error)
	// otherWork means that it has other verdicts, or none.
	otherWork bool
}

func sluiceContender(binary string, flags ...string) contender {
	return contender{name: "sluice", run: func(w workplace) (process.Sample, error) {
		if err := errors.Join(os.RemoveAll(w.path("sluice.parquet")), copyDurably(w.path("state"), w.path("used-state"))); err != nil {
			return process.Sample{}, err
		}
		return process.Run(w.folder, binary, append([]string{"run", "batch." + w.format(), "--state", "used-state", "--date", w.date.Format(time.DateOnly), "--out", "sluice.parquet"}, flags...)...)
	}}
}

// copyDurably syncs the copy, or the run's own syncs would wait for it.
func copyDurably(from, to string) error {
	if err := os.RemoveAll(to); err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(filepath.Join(from, name))
		if err != nil {
			return err
		}
		defer file.Close()
		return writeFile(filepath.Join(to, name), func(out io.Writer) error {
			_, err := io.Copy(out, file)
			return err
		})
	})
}

// peers are the Python scripts.
type peers struct{ python, folder string }

// installed returns a contender for each library that Python has.
func (p peers) installed() (found []contender) {
	for _, library := range []string{"polars", "duckdb"} {
		version, err := process.Run(".", p.python, "-c", fmt.Sprintf("import %[1]s; print(%[1]s.__version__)", library))
		if err != nil {
			note("%s has no %s, which is left out", p.python, library)
			continue
		}
		note("found %s %s", library, bytes.TrimSpace(version.Output))
		found = append(found, contender{name: library, run: func(w workplace) (process.Sample, error) { return p.run(library, w, w.format()) }})
	}
	return found
}

func (p peers) run(library string, w workplace, format string) (process.Sample, error) {
	if err := errors.Join(os.RemoveAll(w.path(library+".parquet")), os.RemoveAll(w.path(library+"-released.parquet"))); err != nil {
		return process.Sample{}, err
	}
	return p.time(w, filepath.Join(p.folder, "with_"+library+".py"), w.date.Format(time.DateOnly), format)
}

// time takes a script's own word for its time, which leaves out the interpreter's start.
func (p peers) time(w workplace, args ...string) (process.Sample, error) {
	s, err := process.Run(w.folder, p.python, args...)
	if err == nil {
		s.Took, err = time.ParseDuration(string(bytes.TrimSpace(s.Output)))
	}
	return s, err
}
