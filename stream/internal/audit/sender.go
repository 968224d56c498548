package audit

import (
	"fmt"
	"strings"

	"sluice/rules"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/naming"
	"sluice/stream/internal/repo"
)

// The code in this file applies only to a repo that is limited to one sender.

// ownID returns the id that a sender's batch gets. A new one starts with the sender's name and a dot,
// so that no choice of id can show whether another sender has used it.
func (r *run) ownID(id string) (string, error) {
	sender := r.repo.Sender()
	if sender == "" || strings.HasPrefix(id, sender+".") {
		return id, nil
	}
	if old, err := r.repo.Find(id); err != nil || old != nil && r.repo.Shows(old.Receipt.Sender, old.Receipt.History) {
		return id, err
	}
	return naming.SafeID(sender + "." + id), nil
}

// checkOwn refuses an id under which an operator has put another's batch. A version may be nil.
func (r *run) checkOwn(versions ...*batch.Record) error {
	for _, v := range versions {
		if v != nil && !r.repo.Shows(v.Receipt.Sender, v.Receipt.History) {
			return fault.Code("id_reserved", "batch", v.ID()).Refusef("the id %s cannot be used: choose another", v.ID())
		}
	}
	return nil
}

// logForSender adds a sender's list to the change log. A verdict tells who is on the DND list, so a search for someone must leave a trace.
func (r *run) logForSender(tx *repo.Tx, action string, receipt batch.Receipt) {
	if r.repo.Sender() != "" {
		tx.LogChange(action, receipt.Batch, describeVerdicts(receipt))
	}
}

func describeVerdicts(receipt batch.Receipt) string {
	return fmt.Sprintf("%s, %d on the DND list", repo.Plural(receipt.Rows, "row"), receipt.Tags[rules.TagDND])
}

// logDryRun must succeed before a sender gets the result.
func (r *run) logDryRun(receipt batch.Receipt) error {
	if !r.DryRun || r.repo.Sender() == "" {
		return nil
	}
	tx := r.repo.Begin()
	defer tx.End()
	r.logForSender(tx, "dry run", receipt)
	return tx.Commit()
}
