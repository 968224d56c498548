package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"sluice/sinks/broker"
	"sluice/stream/internal/naming"
)

// The roles of a node.
const (
	RoleAudit = "audit" // it may lead
	RoleLoad  = "load"  // it takes sync tasks
)

// Settings are the configuration's cluster section.
type Settings struct {
	// Name names the topics and the groups. It is empty outside a cluster.
	Name string `yaml:"name"`
	// Store is a folder that every node mounts, or an s3:// or hdfs:// URL.
	Store string `yaml:"store"`
	Node  string `yaml:"node"`
	// Advertise is the URL at which the other nodes reach this one's API.
	Advertise string   `yaml:"advertise"`
	Roles     []string `yaml:"roles"`
	// SessionTimeout is how long a node may be silent before it is replaced.
	SessionTimeout time.Duration `yaml:"session_timeout"`
}

// DefaultSettings returns the defaults, which name neither a cluster nor a node.
func DefaultSettings() Settings {
	return Settings{Roles: []string{RoleAudit, RoleLoad}, SessionTimeout: 10 * time.Second}
}

// Validate reports the first setting that is wrong. Node and Advertise may be empty.
func (s Settings) Validate() error {
	address, err := url.Parse(s.Advertise)
	switch {
	case s.Name == "":
		return errors.New("it has no name: give one, such as survey, which all nodes share")
	case s.Store == "":
		return errors.New("it has no store: give s3://BUCKET/PREFIX, hdfs://NAMENODE/PATH, or a folder that every node mounts")
	case len(s.Roles) == 0 || slices.ContainsFunc(s.Roles, func(role string) bool { return role != RoleAudit && role != RoleLoad }):
		return fmt.Errorf("roles must list %s, %s or both", RoleAudit, RoleLoad)
	case s.SessionTimeout < time.Second:
		return fmt.Errorf("session_timeout is %v: it must be at least 1s", s.SessionTimeout)
	case s.Advertise != "" && (err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" || s.Advertise != address.Scheme+"://"+address.Host):
		return errors.New("advertise must be http://HOST:PORT or https://HOST:PORT, with nothing after the port")
	}
	if err := naming.CheckName(cmp.Or(s.Node, "node")); err != nil {
		return fmt.Errorf("node: %w", err)
	}
	return broker.CheckTopic(s.changelogTopic())
}

func (s Settings) has(role string) bool { return slices.Contains(s.Roles, role) }

func (s Settings) changelogTopic() string { return s.Name + ".changelog" }
func (s Settings) controlTopic() string   { return s.Name + ".control" }
func (s Settings) tasksTopic() string     { return s.Name + ".tasks" }
func (s Settings) loadersGroup() string   { return s.Name + ".loaders" }

// leaderID is both the group that elects the leader and the leader's transactional id.
func (s Settings) leaderID() string { return s.Name + ".leader" }

// heartbeatInterval is short, because a group's members learn of a handover only from their next heartbeat.
func (s Settings) heartbeatInterval() time.Duration {
	return min(s.SessionTimeout/6, 500*time.Millisecond)
}
