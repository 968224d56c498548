package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"sluice/sinks/broker"
)

// Settings are the configuration's kafka section.
type Settings struct {
	Brokers []string     `yaml:"brokers"`
	TLS     *broker.TLS  `yaml:"tls"`
	SASL    *broker.SASL `yaml:"sasl"`

	Topics   []string `yaml:"topics"` // if empty, nothing is consumed
	Receipts string   `yaml:"receipts"`
	Rejected string   `yaml:"rejected"`
	Owners   string   `yaml:"owners"`
	Group    string   `yaml:"group"`

	FileRoots []string `yaml:"file_roots"`
	// MaxRows and MaxWait say when an automatic batch is closed.
	MaxRows      int           `yaml:"max_rows"`
	MaxWait      time.Duration `yaml:"max_wait"`
	AbandonAfter time.Duration `yaml:"abandon_after"`
	SpoolBytes   int64         `yaml:"spool_bytes"`
}

// DefaultSettings returns the defaults, which name no brokers.
func DefaultSettings() Settings {
	return Settings{
		Topics: []string{"sluice.in"}, Receipts: "sluice.receipts", Rejected: "sluice.rejected", Owners: "sluice.owners", Group: "sluice",
		MaxRows: 1_000_000, MaxWait: 10 * time.Second, AbandonAfter: time.Hour, SpoolBytes: 32 << 30,
	}
}

// Cluster returns the connection settings, which a Kafka sink also uses.
func (s Settings) Cluster() broker.Settings {
	return broker.Settings{Brokers: s.Brokers, TLS: s.TLS, SASL: s.SASL}
}

// Consumes reports whether brokers and topics are configured.
func (s Settings) Consumes() bool { return len(s.Brokers) > 0 && len(s.Topics) > 0 }

func (s Settings) allTopics() []string {
	return slices.Concat(s.Topics, []string{s.Receipts, s.Rejected, s.Owners})
}

// Validate reports the first setting that is wrong. It reads no certificate.
func (s Settings) Validate() (err error) {
	all := s.allTopics()
	for i, topic := range all {
		err = cmp.Or(err, broker.CheckTopic(topic))
		if slices.Contains(all[:i], topic) {
			return fmt.Errorf("the topic %s is named twice: use a separate topic for each purpose", topic)
		}
	}
	switch {
	case len(s.Brokers) == 0:
		return errors.New("it has no brokers: give a list of HOST:PORT")
	case s.Group == "":
		return errors.New("group is empty: give it a name")
	case s.MaxRows < 1 || s.MaxWait <= 0 || s.AbandonAfter <= 0 || s.SpoolBytes < 1:
		return errors.New("max_rows, max_wait, abandon_after and spool_bytes must be above zero")
	}
	return err
}

const checkLogin = "(check the login, the certificates and the user's rights)"
