package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"sluice/cmd/internal/api"
	"sluice/sinks"
	"sluice/stream"
	"sluice/stream/inbox"
	"sluice/stream/kafka"
	"sluice/stream/staging"
)

// A Config is a configuration with its defaults filled in and its paths resolved.
type Config struct {
	Path     string // absolute, or empty without a file
	State    string // empty if none is named
	Settings stream.Settings
	HTTP     api.Network
	Kafka    kafka.Settings
	Inbox    inbox.Settings
	Staging  map[string]staging.Settings
	Cluster  stream.ClusterSettings // its Name is empty on one machine
}

// Default returns the configuration that applies without a file.
func Default() Config {
	return Config{Settings: stream.DefaultSettings(), HTTP: api.Network{Listen: api.DefaultListen}, Kafka: kafka.DefaultSettings()}
}

// ResolveSink makes a sink's path absolute, relative to folder. It expands a bare kafka: to the cluster of the kafka section.
func (c Config) ResolveSink(folder, sink string) string {
	if sink == "kafka:" {
		return c.Kafka.Cluster().URL()
	}
	return sinks.ResolveURL(folder, sink)
}

type document struct {
	State             string                   `yaml:"state"`
	Timezone          string                   `yaml:"timezone"`
	DateToleranceDays int                      `yaml:"date_tolerance_days"`
	Limits            stream.Limits            `yaml:"limits"`
	Retention         stream.Retention         `yaml:"retention"`
	Sinks             map[string]yaml.Node     `yaml:"sinks"`
	Senders           map[string]stream.Sender `yaml:"senders"`
	Files             map[string]stream.Input  `yaml:"files"`
	Defaults          yaml.Node                `yaml:"defaults"`
	Profiles          map[string]yaml.Node     `yaml:"profiles"`
	HTTP              yaml.Node                `yaml:"http"`
	Kafka             yaml.Node                `yaml:"kafka"`
	Inbox             yaml.Node                `yaml:"inbox"`
	Staging           map[string]yaml.Node     `yaml:"staging"`
	Cluster           yaml.Node                `yaml:"cluster"`
	HashKey           string                   `yaml:"hash_key"`
	Notify            []stream.Webhook         `yaml:"notify"`
}

// Load reads and checks the file at path.
func Load(path string) (Config, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Config{}, fmt.Errorf("cannot read the configuration %s (%w): check --config", path, errors.Unwrap(err))
	}
	config, err := parse(text, filepath.Dir(path))
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	config.Path, err = filepath.Abs(path)
	return config, err
}

func parse(text []byte, folder string) (Config, error) {
	root, err := parseYAML(text)
	if err != nil {
		return Config{}, err
	}
	s := stream.DefaultSettings()
	doc := document{DateToleranceDays: s.DateToleranceDays, Limits: s.Limits}
	if err := decodeSection(root, &doc, ""); err != nil {
		return Config{}, err
	}
	s.Timezone, s.DateToleranceDays, s.Limits, s.Files, s.Retention = doc.Timezone, doc.DateToleranceDays, doc.Limits, doc.Files, doc.Retention
	s.HashKey, s.Notify = doc.HashKey, doc.Notify
	for _, sender := range doc.Senders {
		resolveLookups(folder, sender.Rules)
	}
	c := Default()
	if err := c.parseSources(doc, folder); err != nil {
		return Config{}, err
	}
	if err := c.parseCluster(doc.Cluster, folder); err != nil {
		return Config{}, err
	}
	s.Clustered = c.Cluster.Name != ""
	if s.Sinks, err = c.parseSinks(doc.Sinks, folder); err != nil {
		return Config{}, err
	}
	if len(doc.Profiles) == 0 {
		doc.Profiles = map[string]yaml.Node{stream.DefaultProfile: {}}
	}
	clear(s.Profiles)
	for _, name := range slices.Sorted(maps.Keys(doc.Profiles)) {
		if s.Profiles[name], err = doc.parseProfile(name, folder); err != nil {
			return Config{}, err
		}
	}
	if stream.IsRemote(doc.State) {
		return Config{}, errors.New("state must be a folder on a local disk: to keep the state in S3 or HDFS, set up a cluster")
	}
	c.State, c.Settings = resolve(folder, doc.State), s
	return c, doc.locate(s.Validate())
}

// locate gives an error about a profile as a whole the line at which that profile starts.
func (doc *document) locate(err error) error {
	for name, node := range doc.Profiles {
		if line := cmp.Or(node.Line, doc.Defaults.Line); err != nil && line > 0 && strings.HasPrefix(err.Error(), "profile "+name+": ") {
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
	return err
}

func (c Config) parseSinks(nodes map[string]yaml.Node, folder string) (map[string]sinks.Settings, error) {
	all := map[string]sinks.Settings{}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		sink, node := sinks.DefaultSettings(), nodes[name]
		if err := decodeSection(&node, &sink, "sinks."+name); err != nil {
			return nil, err
		}
		sink.URL = c.ResolveSink(folder, sink.URL)
		all[name] = sink
	}
	return all, nil
}

func parseYAML(text []byte) (*yaml.Node, error) {
	var root yaml.Node
	documents := yaml.NewDecoder(bytes.NewReader(text))
	err := documents.Decode(&root)
	if errors.Is(err, io.EOF) {
		return &root, nil
	}
	if err == nil {
		err = root.Decode(new(any)) // finds repeated keys, and anchors that contain themselves
	}
	if err != nil {
		return nil, fmt.Errorf("it is not valid YAML: %s", strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "yaml: ")), " "))
	}
	if err := documents.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		return nil, errors.New("it continues after a line of ---: remove that line, so that no setting is overlooked")
	}
	return root.Content[0], nil
}

// resolveFully is resolve for a path that a command may hand to a service in another folder.
func resolveFully(folder, path string) string {
	path = resolve(folder, path)
	if absolute, err := filepath.Abs(path); err == nil && path != "" && !stream.IsRemote(path) {
		return absolute
	}
	return path
}

func resolve(folder, path string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if path == "" || filepath.IsAbs(path) || stream.IsRemote(path) {
		return path
	}
	return filepath.Join(folder, path)
}
