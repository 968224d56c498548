package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"sluice/sinks"
	"sluice/stream"
	"sluice/stream/staging"
)

// parseSources reads the sections that only the service and push need.
func (c *Config) parseSources(doc document, folder string) error {
	if err := decodeSection(&doc.HTTP, &c.HTTP, "http"); err != nil {
		return err
	}
	if err := decodeSection(&doc.Kafka, &c.Kafka, "kafka"); err != nil {
		return err
	}
	if err := decodeSection(&doc.Inbox, &c.Inbox, "inbox"); err != nil {
		return err
	}
	paths := []*string{&c.HTTP.TLS.Cert, &c.HTTP.TLS.Key, &c.HTTP.Users, &c.Inbox.Folder, &c.Inbox.Outbox}
	for i := range c.Kafka.FileRoots {
		paths = append(paths, &c.Kafka.FileRoots[i])
	}
	if t := c.Kafka.TLS; t != nil {
		paths = append(paths, &t.CA, &t.Cert, &t.Key)
	}
	for _, path := range paths {
		*path = resolveFully(folder, *path)
	}
	if c.Inbox.Folder != "" {
		c.Inbox.Outbox = cmp.Or(c.Inbox.Outbox, c.Inbox.DefaultOutbox())
	}
	for _, name := range slices.Sorted(maps.Keys(doc.Staging)) {
		settings, node := staging.DefaultSettings(), doc.Staging[name]
		err := decodeSection(&node, &settings, "staging."+name)
		settings.URL = sinks.ResolveURL(folder, settings.URL)
		if err := cmp.Or(err, check("staging."+name, node, settings)); err != nil {
			return err
		} else if c.Staging == nil {
			c.Staging = map[string]staging.Settings{}
		}
		c.Staging[name] = settings
	}
	return cmp.Or(check("http", doc.HTTP, c.HTTP), check("kafka", doc.Kafka, c.Kafka), check("inbox", doc.Inbox, c.Inbox))
}

func (c *Config) parseCluster(node yaml.Node, folder string) error {
	if node.IsZero() {
		return nil
	}
	c.Cluster = stream.DefaultClusterSettings()
	if err := decodeSection(&node, &c.Cluster, "cluster"); err != nil {
		return err
	}
	c.Cluster.Store = resolve(folder, c.Cluster.Store)
	c.Cluster.Advertise = strings.TrimSuffix(c.Cluster.Advertise, "/")
	if c.Cluster.Node == "" {
		c.Cluster.Node, _ = os.Hostname()
	}
	if len(c.Kafka.Brokers) == 0 {
		return errors.New("cluster needs Kafka: add kafka: {brokers: [HOST:PORT, …]}")
	}
	return check("cluster", node, c.Cluster)
}

func check(name string, node yaml.Node, section interface{ Validate() error }) error {
	if err := section.Validate(); err != nil && !node.IsZero() {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
