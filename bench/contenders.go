package main

import (
	"errors"
	"os"
	"slices"

	"sluice/bench/internal/process"
)

// A contender does a workspace's job, and writes NAME.parquet there. Each run starts from the same state.
type contender struct {
	name string
	run  func() (process.Sample, error)
	// otherWork means that its verdicts are not compared, because they differ or it gives none.
	otherWork bool
}

// audit returns the contender that runs the standard job's command.
func (w workspace) audit(file string, flags ...string) contender {
	return contender{name: "sluice", run: func() (process.Sample, error) {
		if err := errors.Join(os.RemoveAll(w.path("sluice.parquet")), w.resetState()); err != nil {
			return process.Sample{}, err
		}
		return w.run(append([]string{"run", file, "--state", "used-state", "--date", w.day(), "--out", "sluice.parquet"}, flags...)...)
	}}
}

// command returns a contender that runs any other command. The command must not change the state.
func (w workspace) command(name, program string, args ...string) contender {
	return contender{name: name, otherWork: true, run: func() (process.Sample, error) { return process.Run(w.folder, program, args...) }}
}

// raceOf returns a job that races the contenders.
func raceOf(contenders func(workspace) ([]contender, error)) func(workspace) error {
	return func(w workspace) error {
		all, err := contenders(w)
		if err != nil {
			return err
		}
		return w.race(all)
	}
}

// race runs the contenders in turn, so that noise affects all equally. The first round is not timed, and is used to compare verdicts.
func (w workspace) race(contenders []contender) error {
	samples := make([][]process.Sample, len(contenders))
	for round := range w.rounds + 1 {
		for i, c := range contenders {
			s, err := c.run()
			if err != nil {
				return err
			}
			samples[i] = append(samples[i], s)
		}
		if judges := slices.DeleteFunc(slices.Clone(contenders), func(c contender) bool { return c.otherWork }); round == 0 && len(judges) > 1 {
			if err := checkVerdicts(w, judges); err != nil {
				return err
			}
		}
	}
	for i, c := range contenders {
		w.found.AddTiming(c.name, samples[i][1:])
	}
	return nil
}
