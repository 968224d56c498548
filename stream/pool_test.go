package stream_test

import (
	"testing"

	"sluice/rules"
	"sluice/stream"
)

// toppedUpRig has the batch gd, and its top-up more with 2 of the 7 unsampled rows.
func toppedUpRig(t *testing.T) *rig {
	r := monthlyRig(t)
	r.submit("gd", customers("广东", 0, 17))
	r.report("free", r.column("gd", "ok", "phone")[:2]...)
	must(r.TopUp(t.Context(), "gd", stream.TopUpOptions{Batch: "more"}))
	return r
}

func TestATopUpCannotBeReplaced(t *testing.T) {
	r := toppedUpRig(t)
	replace := as("nps", "more")
	replace.Replace, replace.Contacts = true, stream.ContactsKeep
	_, err := r.run(r.write("more.csv", customers("广东", 100, 2)), replace)
	wantError(t, err, "batch more is a top-up")
	want(t, r.quota(t), "[10 12 2 0 0 5]")
}

func TestOnlyAnUndoThatFreesReturnsRowsToThePool(t *testing.T) {
	r := toppedUpRig(t)
	drawn := r.column("more", "ok", "phone")
	r.report("free", drawn[0])
	r.report("invalid", drawn[1])
	for range 2 {
		must(r.Undo("more", stream.ContactsKeep))
		want(t, r.quota(t), "[10 10 2 0 2 5]")
	}
	must(r.Undo("more", stream.ContactsFree))
	want(t, r.quota(t), "[10 10 2 0 2 7]")
	want(t, must(r.Explain(t.Context(), drawn[1], stream.ExplainOptions{})).Contacts, "[]")
}

func TestARowOutsideThePoolDoesNotTakeItsPersonsTurn(t *testing.T) {
	r := personRig(t).withProfile(func(p *stream.Profile) {
		p.Sample = &rules.Sample{By: []string{"province"}, Quotas: rules.QuotaSource{Sizes: map[string]int{"广东": 0}}, Per: rules.Month}
	})
	must(r.AddDND(t.Context(), []string{"13800000001"}, stream.DNDOptions{}))
	r.submit("gd", "phone,province,customer\n13800000001,广东,ann\n13800000002,广东,ann\n")
	want(t, r.column("gd", "all", "audit_tags"), "[dnd unsampled]")
	must(r.RemoveDND(t.Context(), []string{"13800000001"}, stream.DNDOptions{}))
	r.withProfile(func(p *stream.Profile) { p.Sample = &rules.Sample{By: []string{"province"}, Size: 1, Per: rules.Month} })
	if _, err := r.TopUp(t.Context(), "gd", stream.TopUpOptions{Batch: "more"}); err != nil {
		t.Fatal(err)
	}
	want(t, r.column("more", "ok", "phone"), "[13800000002]")
}
