package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/stream/internal/deliver"
	"sluice/stream/internal/fault"
)

// An identity ties together a cluster's store, its changelog and its state folders. It never changes.
type identity struct {
	// ID also names the folder of the store that has all the cluster's other files.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Secret is what nodes show each other. Whoever can read it can read the snapshots too.
	Secret string `json:"secret"`
	// Topic is Kafka's id of the changelog.
	Topic string `json:"topic"`
	// Founder is the fingerprint of the state that the cluster began with.
	Founder string `json:"founder"`
}

const (
	identityFile = "cluster.json"
	// foundingFile is there while a node uploads an existing state, so that no empty node founds the cluster first.
	foundingFile = "founding.json"
	// foundingGrace is how long an empty node waits for one with a state, in heartbeats.
	foundingGrace = 6
)

// join makes the state one from which the changelog can be replayed, and returns the cluster's identity.
func (n *Node) join(ctx context.Context, a admin, root sharedFiles) (identity, error) {
	id, err := n.findIdentity(ctx, a, root)
	if err != nil {
		return id, err
	} else if id.Name != n.settings.Name {
		return id, fault.Usagef("the store belongs to the cluster %q: use that as cluster.name, or give this cluster a store of its own", id.Name)
	}
	if err := a.checkIdentity(ctx, id); err != nil {
		return id, err
	}
	if err := a.checkRetention(ctx); err != nil {
		return id, err
	}
	topics, err := a.ensureOthers(ctx)
	if err != nil {
		return id, err
	}
	n.topics.Store(&topics)
	if err := n.checkFolder(id); err != nil {
		return id, err
	}
	n.identity.Store(&id)
	n.changed.notify()

	start, err := a.logOffset(ctx, (*kadm.Client).ListStartOffsets)
	if err != nil {
		return id, err
	}
	end, err := a.logOffset(ctx, (*kadm.Client).ListEndOffsets)
	if err != nil {
		return id, err
	}
	files := root.in(id.ID)
	if err := n.store.Share(files); err != nil {
		return id, err
	}
	switch member, _ := n.store.Membership(); {
	case member.Offset > end:
		return id, fault.Usagef("the changelog ends at offset %d, and this node has read it up to %d, so Kafka has lost committed changes. %s", end, member.Offset, lostLog)
	case member.Cluster == "" || member.Offset < start:
		return id, n.rebuild(ctx, files, start)
	}
	return id, nil
}

// checkFolder refuses a state folder whose contents the cluster would lose. One that equals the founder's joins as it is.
func (n *Node) checkFolder(id identity) error {
	member, seq := n.store.Membership()
	if member.Cluster == id.ID || member.Cluster == "" && seq == 0 {
		return nil
	} else if member.Cluster != "" {
		return fault.Usagef("the state folder belongs to another cluster than the store does: check cluster.store, or give this node an empty folder")
	}
	fingerprint, err := n.store.Fingerprint()
	if err != nil {
		return err
	} else if fingerprint != id.Founder {
		return fault.Usagef("the cluster %s was founded from another state, and would lose this folder's DND list and contacts. "+
			"Export them without the cluster section, import them into the cluster, and give this node an empty folder", id.Name)
	}
	return n.store.Join(id.ID)
}

// findIdentity founds the cluster if nobody has. Of several founders, the one whose record is the changelog's first wins.
func (n *Node) findIdentity(ctx context.Context, a admin, root sharedFiles) (id identity, _ error) {
	for since, own := time.Now(), ""; ; {
		if found, err := root.getJSON(identityFile, &id); err != nil {
			return id, err
		} else if found && own != "" && own != id.ID {
			return id, root.in(own).removeAll()
		} else if found {
			return id, nil
		}
		if member, _ := n.store.Membership(); member.Cluster != "" {
			return id, fault.Usagef("the state folder belongs to a cluster, and the store has no %s: check cluster.store, and that it is mounted", identityFile)
		}
		topic, err := a.ensureChangelog(ctx)
		if err != nil {
			return id, err
		}
		end, err := a.logOffset(ctx, (*kadm.Client).ListEndOffsets)
		if err != nil {
			return id, err
		}
		reason, err := n.reasonNotToFound(root, since)
		switch {
		case err != nil:
		case end > 0:
			err = n.completeFounding(ctx, a, root)
		case reason != "":
			n.setProblem(slog.LevelInfo, reason)
			err = deliver.Sleep(ctx, n.settings.heartbeatInterval())
		default:
			own = rand.Text()
			err = n.found(ctx, a, root, identity{ID: own, Name: n.settings.Name, Secret: rand.Text(), Topic: topic.ID.String()})
		}
		if err != nil {
			return id, err
		}
	}
}

func (n *Node) reasonNotToFound(root sharedFiles, waitingSince time.Time) (string, error) {
	if n.store.Seq() > 0 {
		return "", nil
	}
	var founder string
	founding, err := root.getJSON(foundingFile, &founder)
	switch {
	case founding:
		return fmt.Sprintf("it waits for node %s to found the cluster from its state: if that node will not return, delete %s from the store", founder, foundingFile), err
	case !n.settings.has(RoleAudit) || time.Since(waitingSince) < foundingGrace*n.settings.heartbeatInterval():
		return "it waits for the cluster to be founded", err
	}
	return "", err
}

// found uploads the state, and then proposes it in the changelog.
func (n *Node) found(ctx context.Context, a admin, root sharedFiles, id identity) (err error) {
	if err := a.checkRetention(ctx); err != nil {
		return err
	}
	if n.store.Seq() > 0 {
		if err := root.putJSON(foundingFile, n.settings.Node); err != nil {
			return err
		}
	}
	n.setProblem(slog.LevelInfo, "it is founding the cluster")
	files := root.in(id.ID)
	if err := n.upload(files, id); err != nil {
		return errors.Join(err, files.removeAll())
	}
	client, disconnect, err := n.connect(ctx)
	if err != nil {
		return err
	}
	defer disconnect()
	defer time.AfterFunc(n.settings.SessionTimeout, disconnect).Stop()
	return client.ProduceSync(ctx, &kgo.Record{Topic: n.settings.changelogTopic(), Key: []byte(keyFounding), Value: []byte(id.ID)}).FirstErr()
}

func (n *Node) upload(files sharedFiles, id identity) (err error) {
	if err := n.store.Share(files); err != nil {
		return err
	}
	if err := n.store.UploadMissing(files.ctx.Err); fault.IsUnavailable(err) {
		return err
	} else if err != nil {
		slog.Warn("the cluster begins without the stored files that cannot be read", "error", err)
	}
	if err := n.store.UploadParcels(); err != nil {
		return err
	}
	if _, err := writeSnapshot(n.store, files); err != nil {
		return err
	}
	if id.Founder, err = n.store.Fingerprint(); err != nil {
		return err
	}
	return files.putJSON(identityFile, id)
}

// completeFounding publishes the identity that the changelog's first record names. Any node may, so a founder's crash does no harm.
func (n *Node) completeFounding(ctx context.Context, a admin, root sharedFiles) error {
	topic := n.settings.changelogTopic()
	client, disconnect, err := n.connect(ctx, kgo.KeepControlRecords(), kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {0: kgo.NewOffset().AtStart()}}))
	if err != nil {
		return err
	}
	defer disconnect()
	start, err := a.logOffset(ctx, (*kadm.Client).ListStartOffsets)
	if err != nil {
		return err
	}
	var id identity
	if start == 0 {
		ctx, cancel := a.limit(ctx)
		defer cancel()
		fetches := client.PollRecords(ctx, 1)
		if err := fetches.Err(); err != nil || fetches.NumRecords() == 0 {
			return err
		}
		if first := fetches.Records()[0]; string(first.Key) == keyFounding {
			if _, err := root.in(string(first.Value)).getJSON(identityFile, &id); err != nil {
				return err
			}
		}
	}
	if id.ID == "" {
		return fault.Usagef("the changelog %s is in use, and the store has no %s for it: check cluster.store, or choose another cluster.name", topic, identityFile)
	}
	if err := root.putJSON(identityFile, id); err != nil {
		return err
	}
	slog.Info("the cluster has been founded", "name", id.Name)
	return root.Remove(foundingFile)
}
