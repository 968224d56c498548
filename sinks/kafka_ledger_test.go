package sinks

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/sinks/broker"
	"sluice/sinks/internal/kafka"
)

func (s *site) kafkaAdmin() *kadm.Client {
	client := s.kafkaClient()
	s.Cleanup(client.Close)
	return kadm.NewClient(client)
}

// setLedgerEntry deletes the entry if value is nil. The tests share a real broker's ledger, so they must not trim it.
func (s *site) setLedgerEntry(l Load, value []byte) {
	client := s.kafkaClient(broker.FirstPartition(kafka.LedgerTopic))
	defer client.Close()
	check(client.ProduceSync(s.Context(), &kgo.Record{Topic: kafka.LedgerTopic, Key: []byte(l.ID + " " + l.Table.Name), Value: value}).FirstErr())
}

// interrupt starts a load, and calls act when the first rows are in the topic and the others are not.
func (s *site) interrupt(l Load, act func()) *Job {
	source, resume := l.Source, make(chan struct{})
	l.Source = func(ctx context.Context, after int64, visit func(Run) error) error {
		return source(ctx, after, func(run Run) error {
			if run.First > int64(l.Rows/2) {
				select {
				case <-resume:
				case <-ctx.Done():
				}
			}
			return visit(run)
		})
	}
	job := s.sink().Load(s.Context(), l)
	s.until(job, underWay)
	act()
	close(resume)
	return job
}

// partitionsOf returns the partitions of the records of one kind, by their row.
func (s *site) partitionsOf(kind string) map[string][]int32 {
	found := map[string][]int32{}
	for _, r := range s.consume(s.table.Name) {
		if headerOf(r, "kind") == kind {
			found[headerOf(r, "row")] = append(found[headerOf(r, "row")], r.Partition)
		}
	}
	return found
}

func (s *site) addPartitions(admin *kadm.Client, total int) {
	check(must(admin.UpdatePartitions(s.Context(), total, s.table.Name)).Error())
	for len(must(admin.ListEndOffsets(s.Context(), s.table.Name))[s.table.Name]) < total {
		check(sleep(s.Context(), pollInterval))
	}
}

// phones are those that an [amender] gives.
func phones(rows int) column {
	return textColumn("audit_phone", rows, func(row int) string { return fmt.Sprintf(`"+86138%d"`, row) })
}

func TestKafkaLoadsNoRowTwiceWhenItsLedgerLosesAnEntry(t *testing.T) {
	t.Parallel()
	on(t, topics, func(s *site) {
		wantLost := func(job *Job) {
			s.Helper()
			if err := job.Wait(); err == nil || !strings.Contains(err.Error(), "has lost") {
				s.Fatalf("the load ended with %v", err)
			}
		}
		l, a := withAmender(s.newLoad(ids(10), phones(10)))
		l.Loaded = s.load(l).Loaded
		s.setLedgerEntry(l, nil)
		wantLost(s.sink().Load(s.Context(), l))

		// An opt-out still goes out. It makes up no entry, and no counts.
		a.add(false, 3)
		if p := s.finish(s.sink().Amend(s.Context(), l)); p.Known || len(s.partitionsOf("withdraw")["3"]) == 0 {
			s.Errorf("the opt-out ended with %+v, and sent %v", p, s.partitionsOf("withdraw"))
		}
		wantLost(s.sink().Load(s.Context(), l))
		s.want("SELECT COUNT(*) FROM {t}", 10)
	})
}

func TestKafkaNoticesThatItsLedgerIsEmptiedDuringALoad(t *testing.T) {
	t.Parallel()
	on(t, []string{onKfake}, func(s *site) {
		admin := s.kafkaAdmin()
		job := s.interrupt(s.newLoad(ids(4000)), func() {
			must(admin.DeleteTopic(s.Context(), kafka.LedgerTopic))
			s.restart()
		})
		if err := job.Wait(); err == nil || !strings.Contains(err.Error(), "has lost") {
			s.Errorf("the load ended with %v", err)
		}
	})
}

func TestKafkaTakesOnlyWithdrawalsWhileItsLedgerIsNotCompacted(t *testing.T) {
	t.Parallel()
	on(t, []string{onKfake}, func(s *site) {
		l, a := withAmender(s.newLoad(ids(10)))
		s.load(l)
		must(s.kafkaAdmin().AlterTopicConfigs(s.Context(), []kadm.AlterConfig{{Name: "cleanup.policy", Value: new("delete")}}, kafka.LedgerTopic))
		if err := s.sink().Load(s.Context(), s.newLoad(ids(10))).Wait(); err == nil || !strings.Contains(err.Error(), "cleanup.policy") {
			s.Errorf("a load ended with %v", err)
		}
		a.add(false, 3)
		s.finish(s.sink().Amend(s.Context(), l))
		s.remove(l)
		if len(s.partitionsOf("withdraw")) != 1 || len(s.partitionsOf("undo")) != 1 {
			s.Error("the topic was not told of the opt-out and the undo")
		}
	})
}

func TestKafkaDoesNotListTheLoadsOfATrimmedLedger(t *testing.T) {
	t.Parallel()
	on(t, []string{onKfake}, func(s *site) {
		admin, l := s.kafkaAdmin(), s.newLoad(ids(10))
		s.load(l)
		must(admin.DeleteRecords(s.Context(), must(admin.ListEndOffsets(s.Context(), kafka.LedgerTopic)).Offsets()))
		if loads, err := Loads(s.Context(), s.settings, l); err == nil || !strings.Contains(err.Error(), "has lost") {
			s.Errorf("it gave %v, %v", loads, err)
		}
	})
}

func TestKafkaWithdrawsInTheRowsPartitionAfterPartitionsAreAdded(t *testing.T) {
	t.Parallel()
	on(t, topics, func(s *site) {
		admin := s.kafkaAdmin()
		must(admin.CreateTopic(s.Context(), 2, -1, nil, s.table.Name))
		l, a := withAmender(s.newLoad(ids(4000), phones(4000)))
		s.finish(s.interrupt(l, func() {
			s.addPartitions(admin, 3)
			s.restart()
		}))
		s.addPartitions(admin, 5)
		for row := range int64(20) {
			a.add(false, 1+row, 4000-row)
		}
		s.finish(s.sink().Amend(s.Context(), l))
		rows, withdrawn := s.partitionsOf("row"), s.partitionsOf("withdraw")
		for row, partitions := range withdrawn {
			if !slices.Equal(partitions, rows[row]) {
				s.Fatalf("row %s is in partition %v, and is withdrawn in %v", row, rows[row], partitions)
			}
		}
		if len(withdrawn) != 40 {
			s.Errorf("%d rows are withdrawn", len(withdrawn))
		}

		// An entry of the first release does not say how many partitions there were.
		s.setLedgerEntry(l, []byte(`{"audit_batch":"b","phase":"ready","last_row":4000,"loaded_rows":4000,"refused_rows":0,"skipped_rows":0}`))
		for _, row := range []int64{100, 101} {
			a.add(false, row)
			s.finish(s.sink().Amend(s.Context(), l))
			if told := s.partitionsOf("withdraw")[fmt.Sprint(row)]; len(told) != 5 {
				s.Errorf("the partitions %v were told of row %d", told, row)
			}
		}
	})
}

func TestKafkaGoesOnInATopicThatIsCreatedAgainWithFewerPartitions(t *testing.T) {
	t.Parallel()
	on(t, topics, func(s *site) {
		admin := s.kafkaAdmin()
		must(admin.CreateTopic(s.Context(), 5, -1, nil, s.table.Name))
		l, a := withAmender(s.newLoad(ids(4000), phones(4000)))
		s.finish(s.interrupt(l, func() {
			must(admin.DeleteTopic(s.Context(), s.table.Name))
			_, _ = admin.CreateTopic(s.Context(), 2, -1, nil, s.table.Name) // the load may be quicker
			s.restart()
		}))
		s.addPartitions(admin, 7)
		a.add(false, 4000)
		s.finish(s.sink().Amend(s.Context(), l))
		if row, told := s.partitionsOf("row")["4000"], s.partitionsOf("withdraw")["4000"]; len(row) != 1 || !slices.Contains(told, row[0]) {
			s.Errorf("the last row is in partition %v, and is withdrawn in %v", row, told)
		}
	})
}

func TestKafkaKeepsToALimitThatIsLoweredDuringALoad(t *testing.T) {
	t.Parallel()
	on(t, topics, func(s *site) {
		admin := s.kafkaAdmin()
		l := s.newLoad(ids(2000))
		s.finish(s.interrupt(l, func() {
			must(admin.AlterTopicConfigs(s.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("600")}}, s.table.Name))
			client := s.kafkaClient()
			defer client.Close()
			for must(broker.Config(s.Context(), client, s.table.Name, "max.message.bytes")) != "600" {
				check(sleep(s.Context(), pollInterval))
			}
		}))
		s.wantWhole(l, 0)
	})
}
