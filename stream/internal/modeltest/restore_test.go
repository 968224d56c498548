package modeltest

import (
	"bytes"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/stream"
)

type backup struct {
	known
	content []byte
}

func (e *episode) takeBackup() bool {
	e.logf("backup")
	var content bytes.Buffer
	if e.call(func(context.Context) error { return e.engine.Backup(&content) }) != acknowledged {
		return false
	}
	e.backup = &backup{e.clone(), content.Bytes()}
	return true
}

// restore loses the machine, and starts another from the last backup.
func (e *episode) restore() bool {
	if e.backup == nil || e.recovering {
		return false
	}
	e.logf("FAULT: the machine is lost, and the backup is restored")
	e.die()
	e.bury()
	e.forgetSinceBackup()

	path, folder := filepath.Join(e.folder, "backup.zip"), filepath.Join(e.folder, "restored")
	check(os.WriteFile(path, e.backup.content, 0o600))
	b := must(stream.OpenBackup(path, folder))
	check(b.Restore(context.Background(), "test", e.settings, e.now))
	check(b.Close())
	e.disk = newDisk()
	e.disk.copyFrom(folder)
	check(os.RemoveAll(folder))
	e.start()
	e.recovering, e.restored = true, e.readDND()
	return true
}

// forgetSinceBackup takes the model back to the backup, and keeps what the tables can tell: who is callable in a lost load,
// and whose row has been withdrawn since. All else since the backup is lost, as recover says.
func (e *episode) forgetSinceBackup() {
	rows, before := e.look(false), e.known
	e.known = e.backup.clone()
	for _, t := range e.targets {
		if t.db == nil {
			continue
		}
		for _, r := range t.withdrawn() {
			at, inBackup := e.loads[r.load]
			released, optedOutBefore := before.versions[before.loads[r.load]].ok.has(r.person), inBackup && e.versions[at].optedOut.has(r.person)
			if released && !optedOutBefore && before.listed(e.today()).has(r.person) {
				e.owed |= only(r.person)
			}
		}
	}
	for i, v := range before.versions {
		if i < len(e.versions) {
			e.versions[i].missing = v.missing | v.optedOut
		} else {
			e.versions = append(e.versions, version{gone: true})
		}
	}
	for _, load := range slices.Sorted(maps.Keys(before.loads)) {
		if _, inBackup := e.loads[load]; inBackup {
			continue
		}
		was := before.versions[before.loads[load]]
		lost := version{batch: "recovered-" + load, lost: true, ok: was.ok, days: was.days, barred: was.barred, rivals: was.rivals}
		for t, callable := range rows {
			if t.db != nil {
				lost.contacts |= callable[load]
			}
		}
		e.loads[load], e.called[len(e.versions)] = len(e.versions), lost.contacts
		e.versions = append(e.versions, lost)
	}
	e.logf("    the tables can tell that %v have opted out", e.owed)
}

// checkHoldMayEnd is called when a batch is released. By then, a restored state must have all that the tables can tell.
func (e *episode) checkHoldMayEnd() {
	if lacking := e.owed &^ e.readDND().listed(e.today()); lacking != 0 {
		e.failf("the restored state releases people, and lacks the opt-outs of %v", lacking)
	}
	for _, v := range e.versions {
		if e.recovering && v.lost && v.contacts != 0 {
			if _, err := e.engine.Receipt(v.batch); err != nil {
				e.failf("the restored state releases people, and lacks the contacts of %v", v.contacts)
			}
		}
	}
}

// recoverLoss accepts the loss only if all that is left unread is in a topic, which cannot be read back.
func (e *episode) recoverLoss() bool {
	e.logf("recover")
	var done *stream.Recovery
	result := e.call(func(ctx context.Context) (err error) {
		if len(e.down) > 0 {
			var cancel func()
			ctx, cancel = e.impatient(ctx)
			defer cancel()
		}
		done, err = e.engine.RecoverLoss(ctx, false)
		return err
	})
	e.noteOptOuts()
	if result != acknowledged {
		return false
	}
	e.logf("    %+v", *done)
	says := func(text string) bool {
		return slices.ContainsFunc(done.Missing, func(missing string) bool { return strings.Contains(missing, text) })
	}
	if !done.Lifted {
		if says("what is in") || !says("of kafka cannot be read back") {
			return false
		}
		e.logf("recover --accept-loss")
		if _, err := e.engine.RecoverLoss(context.Background(), true); err != nil {
			return false
		}
		e.counts.add("seen", "a loss that was accepted")
	}
	now := e.readDND()
	if lacking := e.owed &^ now.listed(e.today()); lacking != 0 {
		e.failf("recover has not read back the opt-outs of %v", lacking)
	}
	for p := range everyone.all() {
		if now[p] > e.restored[p] {
			e.listings = append(e.listings, listing{people: only(p), until: now[p]})
		}
	}
	if e.owed != 0 {
		e.counts.add("seen", "opt-outs that were read back")
	}
	if done.Contacts > 0 {
		e.counts.add("seen", "contacts that were read back")
	}
	e.recovering, e.owed = false, 0
	return true
}
