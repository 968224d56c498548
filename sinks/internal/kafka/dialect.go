package kafka

import (
	"context"
	"net"
	"strings"

	"sluice/sinks/broker"
	"sluice/sinks/internal/target"
)

// LedgerTopic has each load's position. It commits with the rows.
const LedgerTopic = "sluice.ledger"

// Dialect implements [target.Dialect].
type Dialect struct {
	// Dial replaces the client's dialer, if it is not nil.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Traits implements [target.Dialect].
func (Dialect) Traits() target.Traits { return target.Traits{Name: "Kafka", Log: true} }

// Identify implements [target.Dialect].
func (Dialect) Identify(url string) (string, error) {
	settings, err := broker.ParseURL(url)
	if err != nil {
		return "", err
	}
	return "kafka://" + strings.ToLower(settings.Brokers[0]), nil
}

// Classify treats a fenced producer as transient: the next attempt reads the ledger.
func (Dialect) Classify(err error) target.Class {
	if broker.Lasting(err) {
		return target.Fatal
	}
	return target.Transient
}

// Spell checks a topic's name. Columns need no check, because a JSON key can be any text.
func (Dialect) Spell(name string) (string, error) { return name, broker.CheckTopic(name) }

// Declare implements [target.Dialect].
func (Dialect) Declare(target.Type) string { return "JSON" }

// Literal implements [target.Dialect].
func (Dialect) Literal(text string) string { return text }

// Grants returns all that an administrator must do, as comments, since none of it is SQL.
func (Dialect) Grants(_ string, topic, _, _ target.Name, _ target.Layout) []string {
	return []string{
		"-- Create the topic " + topic.Table + ", and " + LedgerTopic + " with one partition and cleanup.policy=compact",
		"-- Allow Write and DescribeConfigs on both, Read on " + LedgerTopic + ", and Write on transactional ids that start with sluice_",
	}
}
