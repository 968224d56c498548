package cli

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

func (a *app) explainCommand() *cobra.Command {
	var options stream.ExplainOptions
	command := &cobra.Command{
		Use:   "explain NUMBER",
		Short: "Show why a number was called or not, and the day it is free again",
		Long: `Show a number's DND entry, its contacts, the day it is free again, and each stored row
that has it, with the reason for each tag. The batches that released it come first.
It shows up to 100 rows of one batch and 1,000 in all, and counts the rest.

With --person in place of the number, it shows a customer under all their numbers.`,
		Example: `  sluice explain "138 0013 8000"
  sluice explain --person C1042`,
		Run: a.action(func(ctx context.Context, args []string) error { return a.explain(ctx, firstArg(args), options) }),
	}
	command.Flags().StringVar(&options.Profile, "profile", "", "show the day it is free again only for the profile with this `NAME`")
	command.Flags().BoolVar(&options.Quick, "quick", false, "read only the batches that released it")
	addPersonFlag(command, &options.Person)
	a.addCountryFlag(command)
	return command
}

// explain prints the quick answer before it searches the other batches, because a customer may be waiting on the phone.
func (a *app) explain(ctx context.Context, number string, options stream.ExplainOptions) error {
	var shown stream.Explanation
	ask := func(quick bool, print func(stream.Explanation)) error {
		return show(ctx, a, print, func(client *api.Client) (stream.Explanation, error) {
			return client.Explain(ctx, number, stream.ExplainOptions{Profile: options.Profile, Quick: quick, Person: options.Person})
		})
	}
	err := ask(options.Quick || !a.json, func(x stream.Explanation) {
		shown = x
		a.print(x, func() { a.printExplanation(x) })
	})
	if err == nil && !options.Quick && !a.json {
		a.flush()
		err = ask(false, func(x stream.Explanation) {
			a.printRows("OTHER BATCHES", slices.DeleteFunc(x.Rows, func(row stream.ExplainedRow) bool {
				return !row.InCell && slices.ContainsFunc(shown.Rows, func(other stream.ExplainedRow) bool { return other.Batch == row.Batch && other.Status == row.Status })
			}))
			if !reflect.DeepEqual(x.Free, shown.Free) { // only the other batches may say whose number it is
				a.printTable("<<", append([][]string{{}}, freeRows("free, counting its person", x)...))
			}
			shown = x
		})
	}
	if err == nil && !a.json && shown.OmittedRows > 0 {
		a.printf("\nrows not shown: %s (sluice batch export writes all rows of a batch)\n", count(shown.OmittedRows))
	}
	if len(shown.Unread) > 0 {
		return fmt.Errorf("some rows may be missing: %s", strings.Join(shown.Unread, "; "))
	}
	return err
}

func (a *app) printExplanation(x stream.Explanation) {
	rows := [][]string{{"number", x.Number}, {"dnd", describeDND(x)}}
	if x.Person != "" {
		rows[0] = []string{"person", printable(x.Person)}
	}
	for _, change := range x.DNDChanges {
		rows = append(rows, []string{"", describeChange(change)})
	}
	if len(x.ListedBy) > 1 || len(x.ListedBy) == 1 && x.ListedBy[0] != x.DNDChanges[len(x.DNDChanges)-1] { // or else the last change says it
		rows = append(rows, []string{"listings", count(len(x.ListedBy))})
		for _, listing := range x.ListedBy {
			rows = append(rows, []string{"", describeChange(listing)})
		}
	}
	rows = append(rows, []string{"contacts", count(len(x.Contacts))})
	for _, c := range x.Contacts {
		outcome := map[string]string{"reached": ", reached", "unreached": ", never reached, so it does not count", "invalid": ", found dead, so it does not count"}[c.Outcome]
		rows = append(rows, []string{"", c.Date + "  batch " + c.Batch + ", profile " + cmp.Or(c.Profile, anyProfile) + outcome})
	}
	a.printTable("<<", append(rows, freeRows("free", x)...))
	a.printRows("RELEASED BY", x.Rows)
	a.printPending(x.Pending)
}

func freeRows(label string, x stream.Explanation) (rows [][]string) {
	for _, free := range x.Free {
		rows, label = append(rows, []string{label, describeFree(free, x)}), ""
	}
	return rows
}

func (a *app) printRows(title string, found []stream.ExplainedRow) {
	if len(found) == 0 {
		return
	}
	rows := [][]string{{}, {title, "ROW", "DATE", "RULES", "VERDICT"}}
	for _, r := range found {
		var verdicts []string
		if r.OK {
			verdicts = []string{"ok"}
		}
		for _, cause := range r.Causes {
			text := cause.Tag + ": " + cause.Text
			if cause.DND != nil && cause.DND.Reason != "" {
				text += " (" + cause.DND.Reason + ")"
			}
			verdicts = append(verdicts, printable(text))
		}
		verdicts = append(verdicts, rowNotes(r)...)
		if r.Phone != "" {
			verdicts[0] = r.Phone + " " + verdicts[0]
		}
		if r.Status == stream.StatusHeld {
			r.Batch += " (held)"
		}
		cells := []string{r.Batch, strconv.FormatInt(r.SourceRow, 10), r.Date, r.RulesVersion}
		for _, verdict := range verdicts {
			rows, cells = append(rows, append(cells, verdict)), make([]string, len(cells))
		}
	}
	a.printTable("<><<<", rows)
}

// rowNotes returns what a row's verdict does not say.
func rowNotes(r stream.ExplainedRow) (notes []string) {
	if r.InCell {
		notes = append(notes, "its phone cell has this number among other digits")
	}
	for _, refusal := range r.Refusals {
		notes = append(notes, printable(fmt.Sprintf("refused by %s of %s: %s", refusal.Table, refusal.Sink, refusal.Reason)))
	}
	if r.Pending {
		notes = append(notes, "pending: a target has not confirmed the change")
	}
	if r.LeftInTargets {
		notes = append(notes, "left in its targets by --no-withdraw: sluice dnd add without that flag withdraws it")
	}
	return notes
}

func describeDND(x stream.Explanation) string {
	switch {
	case x.DND == nil:
		return "not listed"
	case x.DND.Until == "":
		return "listed for good"
	case x.DND.Until < x.Today:
		return "expired after " + x.DND.Until
	}
	return "listed until " + x.DND.Until
}

func describeChange(change stream.DNDEntry) string {
	text := change.Time.Format(momentLayout)
	switch {
	case change.Removed:
		text += "  removed"
	case change.Undo:
		text += "  set back to " + cmp.Or(change.Until, "no end")
	case change.Until == "":
		text += "  added"
	default:
		text += "  added until " + change.Until
	}
	if change.By != "" {
		text += " by " + printable(change.By)
	}
	if change.Undo {
		text += " in the undo of " + change.Import
	} else if change.Import != "" {
		text += " in import " + change.Import
	}
	if change.Source != "" {
		text += " from " + printable(change.Source)
	}
	if change.Reason != "" {
		text += ": " + printable(change.Reason)
	}
	return text
}

func describeFree(free stream.FreeDay, x stream.Explanation) (text string) {
	switch {
	case free.Date == nil:
		text = "never"
	case *free.Date == x.Today:
		text = "today"
	default:
		text = "from " + *free.Date
	}
	if free.Profile != stream.DefaultProfile || len(x.Free) > 1 {
		text += " for " + free.Profile
	}
	return text
}
