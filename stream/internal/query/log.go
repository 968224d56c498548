package query

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"sluice/rules"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/table"
)

// LogOptions choose lines of the change log. Every field is optional.
type LogOptions struct {
	// Number, or else the id in Person, chooses the changes of one customer.
	Number, Person string
	// Find has words that must all be in a line, in any letter case.
	Find   string
	Action string // also "discard", for the undos of held batches
	// From and To are the first and the last day, or times in the form of RFC 3339.
	From, To string
	// Offset skips the newest matches, and Last limits the rest.
	Offset, Last int
	// Masked leaves out whole numbers and reasons, and refuses a search for a customer.
	Masked bool
}

// A ChangeList is a page of the change log, newest first.
type ChangeList struct {
	Changes []repo.Change `json:"changes"`
	More    bool          `json:"more"` // older lines match too
}

// SearchChanges returns the lines that match. It stops reading when the page is full.
func (s *Service) SearchChanges(ctx context.Context, o LogOptions) (ChangeList, error) {
	search, err := s.newLogSearch(o)
	if err != nil {
		return ChangeList{}, err
	}
	list := ChangeList{Changes: []repo.Change{}}
	list.More, err = search.each(ctx, func(c repo.Change) error {
		list.Changes = append(list.Changes, c)
		return nil
	})
	return list, err
}

// DownloadChanges writes the lines that match as a table for people.
func (s *Service) DownloadChanges(ctx context.Context, o LogOptions, d Download, out io.Writer) error {
	search, err := s.newLogSearch(o)
	if err != nil {
		return err
	}
	var columns []formats.TextColumn
	for _, name := range []string{"time", "action", "subject", "who", "detail", "reason"} {
		if name != "reason" || !o.Masked {
			columns = append(columns, formats.TextColumn{Title: d.Term("column", name)})
		}
	}
	return d.writeTexts(out, columns, func(write func([]string) error) error {
		_, err := search.each(ctx, func(c repo.Change) error {
			if slices.Contains([]string{"dnd add", "dnd remove", "dnd shorten", "erase"}, c.Action) { // any other subject is a user's text
				c.Subject = cmp.Or(c.Numbers, d.Sentence(c.Subject))
			}
			moment := c.Time.In(s.Config.Zone).Format("2006-01-02 15:04:05 -07:00")
			return write([]string{moment, d.Term("action", shownAction(c)), c.Subject, c.Who, d.Sentence(c.Detail), c.Reason}[:len(columns)])
		})
		return err
	})
}

func shownAction(c repo.Change) string {
	if c.Discarded {
		return "discard"
	}
	return c.Action
}

// A logSearch is validated [LogOptions].
type logSearch struct {
	LogOptions
	repo     *repo.Repo
	country  string
	words    searchWords
	from, to time.Time // zero for no limit
	customer uint64    // a number or the hash of a person, or zero
	// reasons has the customer's changes that the DND list knows, by their Seq. An import's line is found only through it.
	reasons map[uint64]string
}

func (s *Service) newLogSearch(o LogOptions) (_ *logSearch, err error) {
	search := &logSearch{LogOptions: o, repo: s.Repo, country: s.Config.Country(), words: splitWords(o.Find), reasons: map[uint64]string{}}
	if search.from, err = s.parseMoment("--from", o.From, false); err != nil {
		return nil, err
	}
	if search.to, err = s.parseMoment("--to", o.To, true); err != nil {
		return nil, err
	}
	switch {
	case o.To != "" && search.from.After(search.to):
		return nil, errDatesSwapped()
	case o.Number == "" && o.Person == "":
		return search, nil
	case o.Masked:
		return nil, fault.Code("search_needs_numbers").Usagef("only someone who may see phone numbers can search the log for a customer: search by date or by words")
	case o.Person == "":
		search.customer, err = s.Config.ParseNumber(o.Number)
	case o.Number == "":
		search.customer, err = s.Repo.ParsePerson(s.Config, o.Person, false)
	default:
		err = errNumberAndPerson()
	}
	if err != nil {
		return nil, err
	}
	changes, err := s.Repo.Store.DNDChangesOf(search.customer)
	for _, c := range changes {
		search.reasons[c.Seq] = c.Reason
	}
	return search, err
}

// parseMoment reads a time, or a day as its first or its last moment. It returns zero for no text.
func (s *Service) parseMoment(flag, text string, last bool) (time.Time, error) {
	if moment, err := time.Parse(time.RFC3339, text); err == nil || text == "" {
		return moment, nil
	}
	day, err := s.Config.FlagDay(flag, text, 0)
	year, month, date := day.ToTime().Date()
	if last {
		return time.Date(year, month, date+1, 0, 0, 0, -1, s.Config.Zone), err
	}
	return time.Date(year, month, date, 0, 0, 0, 0, s.Config.Zone), err
}

// each visits the matches of the page, and reports whether more follow.
func (l *logSearch) each(ctx context.Context, visit func(repo.Change) error) (more bool, _ error) {
	found := 0
	err := l.repo.EachChange(func(c repo.Change) error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if matches, err := l.match(&c); err != nil || !matches {
			return err
		}
		found++
		switch {
		case found <= l.Offset:
			return nil
		case l.Last > 0 && found-l.Offset > l.Last:
			more = true
			return table.ErrStop
		}
		return visit(c)
	})
	return more, table.IgnoreStop(err)
}

// match adds to a line what the caller may see of it, and looks for the words in nothing else.
func (l *logSearch) match(c *repo.Change) (_ bool, err error) {
	if c.Time.Before(l.from) || l.To != "" && c.Time.After(l.to) || l.Action != "" && l.Action != shownAction(*c) {
		return false, nil
	}
	var logged repo.LoggedNumbers
	if c.Subject == "" {
		if logged, err = l.repo.LoggedNumbers(c.Seq); err != nil {
			return false, err
		}
		c.Subject = logged.Masked()
	}
	reason, listed := l.reasons[c.Seq]
	if l.customer != 0 && !listed && !slices.Contains(logged.Numbers, l.customer) {
		return false, nil
	}
	if !l.Masked && c.Action != "erase" {
		if !listed {
			reason, err = l.repo.Store.DNDReason(c.Seq)
		}
		// No erasure would find a number in the reason for another one.
		c.Numbers, c.Reason = wholeNumbers(logged.Numbers), redact.Phones(reason, l.country)
	}
	return len(l.words) == 0 || l.words.allIn(strings.ToLower(strings.Join([]string{c.Who, shownAction(*c), c.Subject, c.Detail, c.Numbers, c.Reason}, "\n"))), err
}

func wholeNumbers(numbers []uint64) string {
	var texts []string
	for _, number := range numbers {
		if !rules.IsPerson(number) {
			texts = append(texts, rules.E164(number))
		}
	}
	return strings.Join(texts, ", ")
}
