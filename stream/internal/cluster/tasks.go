package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/stream/internal/deliver"
)

// partitionOf takes the list of [sinksNote]. A hash would often give one loader most of a few sinks.
func partitionOf(sinks []string, sink string) int32 {
	return int32(slices.Index(sinks, sink) % taskPartitions)
}

// publishTasks writes the dispatcher's tasks to their topic until the term ends, or must end.
// They need no transaction, because a loader starts nothing without the leader's word.
func (t *Term) publishTasks() error {
	s, ctx := t.session, t.Context()
	client, _, err := s.connect(ctx, kgo.RecordDeliveryTimeout(3*s.settings.SessionTimeout))
	if err != nil {
		return err
	}
	if _, err := t.addToList(sinksNote, slices.Sorted(maps.Keys(s.Config().Sinks))); err != nil {
		return err
	}
	for ctx.Err() == nil {
		var records []*kgo.Record
		for _, task := range t.tasks.take(ctx) {
			sinks, err := t.addToList(sinksNote, []string{task.Sink})
			if err != nil {
				return err
			}
			value, _ := json.Marshal(task) // it has only text
			records = append(records, &kgo.Record{Topic: s.settings.tasksTopic(), Partition: partitionOf(sinks, task.Sink), Key: []byte(task.Sink), Value: value})
		}
		if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// trimTasks empties the partitions whose tasks have all ended.
func (t *Term) trimTasks() error {
	a, ctx := t.session.admin, t.Context()
	topic := a.settings.tasksTopic()
	starts, startsErr := a.offsets(ctx, (*kadm.Client).ListStartOffsets, topic)
	ends, endsErr := a.offsets(ctx, (*kadm.Client).ListEndOffsets, topic)
	// Confirm after the listing, so that none of these records is a later leader's.
	if err := errors.Join(startsErr, endsErr, t.writer.confirm(time.Now())); err != nil {
		return err
	}
	busy := t.loaders.BusySinks()
	sinks, err := readNote[[]string](t.session.Node, sinksNote)
	for sink := range busy {
		delete(ends, partitionOf(sinks, sink))
	}
	for partition, end := range ends {
		if err == nil && end.Offset > starts[partition].Offset {
			err = a.trim(ctx, topic, partition, end.Offset)
		}
	}
	return err
}

// load runs the tasks of the partitions that the loaders' group gives this node, until the session ends.
// It reads each partition from its start, and learns from the leader which tasks are still open.
func (s *session) load() error {
	loader := deliver.NewLoader(s.repo, s.Config(), leaderOf{s})
	s.loader.Store(loader)
	loader.Reconfigure(s.Config()) // in case it has just been reloaded
	defer s.loader.Store(nil)

	topic := s.settings.tasksTopic()
	assign := func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
		s.members.update(func(own *heartbeat) { own.Partitions = slices.Clone(partitions[topic]) })
	}
	revoke := func(context.Context, *kgo.Client, map[string][]int32) {
		loader.DropAll(context.Background())
		s.members.update(func(own *heartbeat) { own.Partitions = nil })
	}
	add := func(record *kgo.Record) {
		var task deliver.SyncTask
		if json.Unmarshal(record.Value, &task) == nil {
			loader.Add(task)
		}
	}
	leave, err := s.joinGroup(s.settings.loadersGroup(), topic, add, kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.Balancers(kgo.RoundRobinBalancer()), kgo.OnPartitionsAssigned(assign), kgo.OnPartitionsRevoked(revoke), kgo.OnPartitionsLost(revoke))
	if err != nil {
		return err
	}
	loader.Run(s.ctx)
	leave()
	revoke(s.ctx, nil, nil)
	return s.ctx.Err()
}
