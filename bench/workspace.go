package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"sluice/bench/gen"
	"sluice/bench/internal/process"
	"sluice/bench/internal/result"
)

const settings = `timezone: UTC
defaults:
  phone: {column: phone, country: CN}
  region: {province: province, area_code: area_code, table: regions.csv}
  cooldown: {days: 90}
`

// A workspace is a job, its folder, and what it has found so far.
type workspace struct {
	*harness
	job
	folder string
	found  *result.Job
}

func (h *harness) workspace(j job) workspace {
	return workspace{h, j, filepath.Join(h.root, j.data()), &result.Job{Name: j.name, About: j.about}}
}

func (w workspace) path(names ...string) string {
	return filepath.Join(append([]string{w.folder}, names...)...)
}

func (w workspace) day() string { return w.date.Format(time.DateOnly) }

// run runs sluice in the folder.
func (w workspace) run(args ...string) (process.Sample, error) {
	return process.Run(w.folder, w.sluice, args...)
}

func (w workspace) checked(format string, args ...any) {
	w.found.Checked = append(w.found.Checked, fmt.Sprintf(format, args...))
}

// runJob prepares the folder if the job uses another job's data, and measures.
func (w workspace) runJob() error {
	if w.sameData != "" {
		if err := w.prepare(); err != nil {
			return err
		}
	}
	return w.measure(w)
}

// prepare writes the batch, and builds sluice's state with its own commands. The files that they import are the peers' state.
func (w workspace) prepare() error {
	if _, err := os.Stat(w.path("state")); err == nil { // by a job with the same data
		return nil
	}
	load := func(name string, numbers []uint64, command ...string) error {
		if err := writeFile(w.path(name), func(out io.Writer) error { return gen.WriteList(out, numbers) }); err != nil {
			return err
		}
		_, err := w.run(append(command, "--state", "state", name)...)
		return err
	}
	err := errors.Join(
		writeFile(w.path("batch.parquet"), w.WriteParquet),
		writeFile(w.path("regions.csv"), w.WriteRegions),
		os.WriteFile(w.path("sluice.yaml"), []byte(settings), 0o666),
	)
	if err == nil {
		err = load("dnd.parquet", w.DNDNumbers(), "dnd", "import")
	}
	for batch := 0; batch < w.EarlierBatches && err == nil; batch++ {
		day := w.date.AddDate(0, 0, -w.Age(batch)).Format(time.DateOnly)
		err = load(filepath.Join("contacts", fmt.Sprintf("%s_%d.parquet", day, batch)), w.EarlierNumbers(batch), "history", "import", "--date", day)
	}
	if err == nil { // a state in daily use has compiled its region table
		_, err = w.run("run", "batch.parquet", "--state", "state", "--dry-run")
	}
	return err
}

// resetState copies state to used-state. It syncs the copy, or a run's own syncs would wait for it.
func (w workspace) resetState() error {
	if err := os.RemoveAll(w.path("used-state")); err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(w.path("state")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return copyFile(w.path("state", name), w.path("used-state", name))
	})
}

func copyFile(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return writeFile(to, func(out io.Writer) error {
		_, err := io.Copy(out, file)
		return err
	})
}

func writeFile(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Sync(), file.Close())
}

// folderBytes leaves out a state's reserve, whose size is fixed.
func folderBytes(folder string) (size int64, _ error) {
	err := filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() && filepath.Dir(path) != filepath.Join(folder, "reserve") {
			size += info.Size()
		}
		return err
	})
	return size, err
}
