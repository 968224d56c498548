package kafka_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sluice/sinks"
	"sluice/sinks/broker"
	"sluice/stream"
	"sluice/stream/kafka"
)

const ledger = "sluice.ledger"

// A right is one operation on one resource. A name that ends in * is a prefix.
type right struct{ kind, name, operation string }

var (
	rightsRow  = regexp.MustCompile(`(?m)^(?:\| ([^|]+) )?\| the (topic|group|transactional id)s? ([^|]+) \| ((?:Read|Write)[^|]*) \|$`)
	quoted     = regexp.MustCompile("`([^`]+)`")
	operations = regexp.MustCompile(`(?:^|, | and |\. )(Read|Write|DescribeConfigs|Describe|Delete|Create)\b`)
)

// documented returns the rights that a page's table gives to some users.
func (b secured) documented(page string, users ...string) (rights []right) {
	s := b.settings
	names := map[string]string{"topics": s.Topics[0], "receipts": s.Receipts, "rejected": s.Rejected, "owners": s.Owners, "group": s.Group, "TOPIC": b.sinkTopic()}
	for _, row := range rightsRow.FindAllStringSubmatch(string(must(os.ReadFile("../../docs/"+page))), -1) {
		if !slices.Contains(users, row[1]) {
			continue
		}
		for _, resource := range quoted.FindAllStringSubmatch(row[3], -1) {
			name, found := names[resource[1]]
			if !found {
				name = strings.Replace(resource[1], "NAME", b.clusterName(), 1)
			}
			for _, operation := range operations.FindAllStringSubmatch(row[4], -1) {
				rights = append(rights, right{row[2], name, operation[1]})
			}
		}
	}
	return rights
}

func (b secured) grant(rights []right) {
	user := "User:" + b.settings.SASL.User
	for _, r := range rights {
		acl := kadm.NewACLs().Allow(user).AllowHosts("*").Operations(must(kmsg.ParseACLOperation(r.operation))).ResourcePatternType(kadm.ACLPatternLiteral)
		name, isPrefix := strings.CutSuffix(r.name, "*")
		if isPrefix {
			acl.ResourcePatternType(kadm.ACLPatternPrefixed)
		}
		map[string]func(...string) *kadm.ACLBuilder{"topic": acl.Topics, "group": acl.Groups, "transactional id": acl.TransactionalIDs}[r.kind](name)
		check(must(b.admin().CreateACLs(b.Context(), acl))[0].Err)
		b.until("granted", func() bool { return len(must(b.admin().DescribeACLs(b.Context(), acl))[0].Described) > 0 })
	}
}

func (b *fixture) sinkTopic() string { return b.settings.Group + ".calls" }

// addSink delivers the profile to a topic, and creates all topics that the service does not have yet.
func (b *fixture) addSink() {
	sink, profile := sinks.DefaultSettings(), b.engine.Profiles["nps"]
	sink.URL, profile.Deliver = b.settings.Cluster().URL(), []stream.Target{{Sink: "out", Table: b.sinkTopic()}}
	b.engine.Sinks, b.engine.Profiles["nps"] = map[string]sinks.Settings{"out": sink}, profile
	must(broker.Ensure(b.Context(), b.client, b.sinkTopic()))
	check(broker.EnsureLog(b.Context(), b.client, b.settings.Owners))
	check(broker.EnsureLog(b.Context(), b.client, ledger))
}

// awaitSent waits until the sink's topic has a record of some kind.
func (b *fixture) awaitSent(kind string) {
	b.client.AddConsumeTopics(b.sinkTopic())
	for sent := ""; sent != kind; {
		sent = string(b.next(b.sinkTopic()).Headers[0].Value)
	}
}

func TestTheDocumentedRightsAreEnough(t *testing.T) {
	onSecuredBrokers(t, "SCRAM-SHA-256", func(b secured) {
		b.addSink()
		b.configure(b.sinkTopic(), "max.message.bytes", "2000")
		b.grant(b.documented("kafka.md", "the service", "a sink"))
		s := b.serve()
		b.send("kind=chunk name=a.csv batch=a", list(0, 300))
		b.receipt(`"status":"done"`, `"loaded":300`)
		b.send("kind=unknown", "x")
		b.rejection("its kind is")
		b.until("committed", func() bool { return b.committed() == 2 })
		must(s.AddDND(b.Context(), []string{"13800000001"}, stream.DNDOptions{}))
		b.awaitSent("withdraw")
		must(s.Undo("a", "keep"))
		b.awaitSent("undo")
		if loads := must(sinks.Loads(b.Context(), sinks.DefaultSettings(), b.sinkLoad())); len(loads) != 1 {
			b.Errorf("the ledger has %v", loads)
		}
	})
}

func TestTheDocumentedRightsAreEnoughToPush(t *testing.T) {
	onSecuredBrokers(t, "SCRAM-SHA-256", func(b secured) {
		b.grant(b.documented("kafka.md", "`push`"))
		sender := b.settings
		b.settings.Brokers, b.settings.TLS, b.settings.SASL = b.cluster.Brokers, b.cluster.TLS, b.cluster.SASL
		b.serve()
		path := filepath.Join(b.TempDir(), "a.csv")
		check(os.WriteFile(path, []byte(list(0, 1000)), 0o666))
		if r, err := kafka.Push(b.Context(), sender, path, kafka.PushOptions{Wait: true}); err != nil || r.OK != 1000 {
			b.Errorf("it gave %+v, %v", r, err)
		}
		b.configure(sender.Topics[0], "max.message.bytes", "1000")
		if _, err := kafka.Push(b.Context(), sender, path, kafka.PushOptions{}); err == nil || !strings.Contains(err.Error(), "DescribeConfigs") {
			b.Errorf("a small topic gave %v", err)
		}
	})
}

func (b *fixture) sinkLoad() sinks.Load {
	return sinks.Load{Address: must(sinks.ParseAddress(b.settings.Cluster().URL())), Table: sinks.Table{Name: b.sinkTopic()}}
}

func TestATopicWhoseSettingsCannotBeReadIsNotUsed(t *testing.T) {
	onSecuredBrokers(t, "SCRAM-SHA-256", func(b secured) {
		b.addSink()
		b.grant(slices.DeleteFunc(b.documented("kafka.md", "the service", "a sink"), func(r right) bool { return r.operation == "DescribeConfigs" }))
		for _, topic := range []string{b.sinkTopic(), ledger} {
			if err := sinks.Preflight(b.Context(), sinks.DefaultSettings(), b.sinkLoad(), false); err == nil || !strings.Contains(err.Error(), "DescribeConfigs on "+topic) {
				b.Errorf("without the right on %s, the sink gave %v", topic, err)
			}
			b.grant([]right{{"topic", topic, "DescribeConfigs"}})
		}
		b.wantRefused(b.TempDir(), false, "DescribeConfigs on "+b.settings.Owners)
	})
}
