package main

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	"sluice/bench/internal/process"
)

// measureFailover ends the leadership in two ways, and times each until a follower has acknowledged an opt-out.
func measureFailover(w workspace) error {
	var killed, steppedDown []process.Sample
	err := w.deploy(3, func(d *deployment) error {
		for round := range w.rounds {
			_, s, err := d.timeHandover(2*round, (*node).stepDown)
			if err != nil {
				return err
			}
			steppedDown = append(steppedDown, s)
			old, s, err := d.timeHandover(2*round+1, func(leader *node) error {
				leader.Kill()
				return nil
			})
			if err != nil {
				return err
			}
			killed = append(killed, s)
			if err := d.start(old); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	w.checked("each time, another node became the leader")
	w.found.AddTiming("kill -9", killed)
	w.found.AddTiming("step-down", steppedDown)
	return nil
}

func (n *node) stepDown() error { return n.call("POST", "/v1/cluster/step-down", nil, nil) }

func (d *deployment) timeHandover(number int, end func(leader *node) error) (old *node, s process.Sample, err error) {
	old, follower, err := d.leaderAndFollower()
	if err != nil {
		return nil, s, err
	}
	start := time.Now()
	if err := end(old); err != nil {
		return nil, s, err
	}
	if err := follower.retry(func() error { return follower.optOut(number) }); err != nil {
		return nil, s, err
	}
	s.Took = time.Since(start)
	status, err := follower.status()
	if err == nil && status.Leader == old.name {
		err = fmt.Errorf("%s still leads", old.name)
	}
	return old, s, err
}

// measureJoin lets an empty node join after more and more changes. A snapshot is taken every 2,000, so the second and third
// nodes replay about as many changes as a node ever must.
func measureJoin(w workspace) error {
	return w.deploy(1, func(d *deployment) error {
		leader, made := d.nodes[0], 0
		for _, changes := range []int{10, max(1900/w.shrink, 20), max(5900/w.shrink, 30)} {
			for ; made < changes; made++ {
				if err := leader.optOut(made); err != nil {
					return err
				}
			}
			if err := d.timeJoin(leader, changes); err != nil {
				return err
			}
		}
		w.checked("each new node then led, and knew the last opt-out and an old contact")
		return nil
	})
}

// timeJoin leaves the cluster as it was.
func (d *deployment) timeJoin(leader *node, changes int) error {
	start := time.Now()
	joiner, err := d.addNode()
	if err != nil {
		return err
	}
	caughtUp := time.Since(start)
	if err := leader.retry(leader.stepDown); err != nil { // until it has heard that the joiner is ready
		return err
	}
	var listed, contacted struct {
		DND      *struct{}
		Contacts []struct{}
	}
	explain := func(number string, answer any) error {
		return joiner.retry(func() error {
			return joiner.call("GET", "/v1/explain?quick=true&number="+url.QueryEscape(number), nil, answer)
		})
	}
	if err := explain(foreignNumber(changes-1), &listed); err != nil {
		return err
	}
	leading := time.Since(start)
	err = explain(fmt.Sprint("+", d.EarlierNumbers(0)[0]), &contacted)
	status, statusErr := joiner.status()
	if err := errors.Join(err, statusErr); err != nil {
		return err
	}
	if status.Leader != joiner.name || listed.DND == nil || len(contacted.Contacts) != 1 {
		return fmt.Errorf("%s leads, and knows %+v of the last opt-out and %+v of an old contact", status.Leader, listed, contacted)
	}
	after := fmt.Sprintf("after %d changes: ", changes)
	d.found.AddFigure(after+"until it has caught up", caughtUp.Seconds(), "s")
	d.found.AddFigure(after+"until it answers as the leader", leading.Seconds(), "s")
	d.found.AddFigure(after+"its peak memory", float64(joiner.Kill()/1e6), "MB")
	return leader.retry(func() error { return leader.call("GET", "/v1/batches?last=1", nil, nil) }) // it leads again
}
