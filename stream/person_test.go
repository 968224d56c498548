package stream_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"sluice/rules"
	"sluice/state"
	"sluice/stream"
)

func personRig(t *testing.T) *rig {
	return startRig(t).withProfile(func(p *stream.Profile) { p.Person = "customer" })
}

// people turns "1:ann 2:bob" into a list whose numbers end in 1 and 2.
func people(rows string) string {
	text := "phone,customer\n"
	for row := range strings.FieldsSeq(rows) {
		text += "1380000000" + strings.Replace(row, ":", ",", 1) + "\n"
	}
	return text
}

func (r *rig) tags(batch, rows string) string {
	r.submit(batch, people(rows))
	return fmt.Sprintf("%q", r.column(batch, "all", "audit_tags"))
}

func TestAPersonIsSurveyedOnce(t *testing.T) {
	r := personRig(t)
	want(t, r.tags("a", "x:ann 1:ANN 2:ann 3:bob 4: 5:"), `["digits" "" "same_person" "" "" ""]`)
	want(t, r.tags("b", "6:ann x:ann 7:"), `["recent" "digits" ""]`)
	x := must(r.Explain(t.Context(), "13800000006", stream.ExplainOptions{Profile: "nps"}))
	want(t, []any{x.Rows[0].Causes[0].Text, *x.Free[0].Date}, fmt.Sprintf("[batch a has a contact on %s, for the same person %s]", date(0), date(90)))

	r.report("invalid", "13800000001")
	r.today = 5
	r.report("contacted", "13800000003")
	want(t, r.tags("c", "1:ann 2:ann"), `["invalid" ""]`)
	x = must(r.Explain(t.Context(), "", stream.ExplainOptions{Person: "Bob"}))
	want(t, []any{x.Contacts, x.Rows[0].Phone, x.Free[0].Profile}, fmt.Sprintf("[[{a nps %s reached}] +8613800000003 nps]", date(5)))

	must(r.Undo("c", ""))
	want(t, r.tags("d", "8:ann"), `[""]`)
	want(t, must(r.Verify(t.Context(), false)).OK, "true")
}

func TestAPersonsOptOutHoldsForEveryNumber(t *testing.T) {
	r := personRig(t)
	r.tags("a", "1:ann 2:ann 3:bob")
	tally := must(r.AddDND(t.Context(), nil, stream.DNDOptions{Person: "ann"}))
	want(t, []any{tally.PersonNumbers, tally.Withdrawn, r.column("a", "ok", "customer")}, "[[+8613800000001 +8613800000002] 1 [bob]]")
	r.today = 100
	want(t, r.tags("b", "4:ann"), `["dnd"]`)
	want(t, must(r.run(r.write("c.csv", people("2:ann")), as("plain", "c"))).Tags, "map[dnd:1]")

	want(t, len(must(r.AddDND(t.Context(), nil, stream.DNDOptions{Person: "new"})).Warnings), "1")
	want(t, r.tags("d", "5:new"), `["dnd"]`)
	must(r.RemoveDND(t.Context(), nil, stream.DNDOptions{Person: "new"}))
	want(t, r.tags("e", "5:new"), `[""]`)

	var exported bytes.Buffer
	check(r.ExportDND(t.Context(), "dnd.csv", stream.Writing{}, &exported))
	want(t, strings.Count(exported.String(), "\n"), "3")
	_, err := startRig(t).AddDND(t.Context(), nil, stream.DNDOptions{Person: "ann"})
	wantError(t, err, "no profile has a person column")
}

func TestErasureCoversThePerson(t *testing.T) {
	for _, byPerson := range []bool{false, true} {
		r := personRig(t)
		r.tags("a", "1:ann 2:ann x:ann 3:bob")
		erase, subject := r.Erase, "13800000001"
		if byPerson {
			erase, subject = r.ErasePerson, "ann"
		}
		done := must(erase(t.Context(), subject))
		want(t, []any{done.Rows, done.Contacts, strings.TrimSpace(done.Number + " " + strings.Join(done.OtherNumbers, " "))}, "[3 1 +8613800000001 +8613800000002]")
		want(t, fmt.Sprintf("%q", r.column("a", "all", "customer")), `["" "" "" "bob"]`)
		want(t, r.store.Cohorts()[state.Contact{Batch: "a", Version: 2, Profile: "nps", Day: 20634, Person: true}], "1")
		want(t, r.tags("b", "4:ann 5:cat"), `["erased" ""]`)
		want(t, must(r.Verify(t.Context(), false)).OK, "true")
	}
}

func TestAnIDThatManyCustomersShareErasesNoOthers(t *testing.T) {
	r := personRig(t)
	r.submit("a", strings.ReplaceAll(customers("unknown", 0, 60), "phone,province,customer", "phone,customer,other"))
	_, err := r.ErasePerson(t.Context(), "unknown")
	wantError(t, err, "this id has 60 numbers")
	want(t, must(r.Erase(t.Context(), "13800000000")).Rows, "1")
}

func TestAppendedColumnsSurviveApprovalAndResending(t *testing.T) {
	r := startRig(t)
	shops := r.write("shops.csv", "shop,shop_name,city\ns1,东门店,深圳\nS1,东门店,深圳\ns2,,广州\n")
	r.withProfile(func(p *stream.Profile) {
		p.Rules = []rules.Rule{
			{Tag: "no_shop", Column: "shop", Lookup: &rules.Lookup{File: shops, Take: []string{"shop_name", "city"}}},
			{Tag: "far", Column: "city", NotIn: []string{"广州"}},
		}
		p.Split, p.HoldAbove = rules.Split{"cati": 1}, new(0.5)
	})
	content := "phone,shop\n13800000001,s1\n13800000002,s2\n13800000003,s3\n"
	want(t, r.submit("a", content).Status, "held")
	must(r.Approve(t.Context(), "a", stream.ApproveOptions{}))
	var out bytes.Buffer
	check(r.Export(t.Context(), "a", "a.csv", "all", stream.Writing{Raw: true}, &out))
	want(t, strings.ReplaceAll(strings.TrimPrefix(out.String(), "\ufeff"), "\r", ""), `phone,shop,shop_name,city,audit_channel,audit_phone,audit_tags,audit_ok
13800000001,s1,东门店,深圳,cati,+8613800000001,,true
13800000002,s2,,广州,,+8613800000002,far,false
13800000003,s3,,,,+8613800000003,no_shop,false
`)
	want(t, r.submit("again", out.String()).Tags, "map[far:1 no_shop:1 recent:1]")
	_, err := r.run(r.write("own.csv", "phone,shop,City\n13800000004,s1,x\n"), as("nps", "own"))
	wantError(t, err, `it has a column "City", which a lookup would take too`)

	r.write("shops.csv", "shop,shop_name,city\ns1,a,b\ns1,a,c\n")
	wantError(t, r.CheckProfiles(t.Context()), `have "b" and "c" in city`)
}

func TestResultsSayWhenTheyCannotReachPersons(t *testing.T) {
	r := personRig(t)
	r.submit("a", people("1:ann"))
	must(r.Undo("a", stream.ContactsKeep))
	want(t, r.report("contacted", "13800000001").Warnings,
		"[the rows of batch a are no longer stored, so its results change the cool-downs of its numbers, and not those of its persons]")
}
