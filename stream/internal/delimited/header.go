package delimited

import (
	"slices"
	"strings"

	"sluice/stream/internal/table"
)

const (
	sampleSize   = 1 << 20
	maxTitleRows = 20
)

// A layout is a guess at where a file's table starts.
type layout struct {
	delimiter string
	titleRows int
	cells     []string // of the first row that is no title
	fit       fit
}

type fit int

const (
	unrecognised fit = iota // the widest row, so that an error can say which columns there are
	dataFirst
	recognised
)

// findLayout tries each delimiter on the start of the file.
func findLayout(sample []byte, options Options) layout {
	delimiters := []string{",", ";", "\t", "|"}
	if options.Delimiter != "" {
		delimiters = []string{options.Delimiter}
	}
	best := layout{delimiter: delimiters[0]}
	for _, delimiter := range delimiters {
		s := newScanner(sample, nil, delimiter, table.Widest())
		for row := 0; row <= maxTitleRows && s.next() == nil; row++ {
			guess := layout{delimiter, row, s.names(), unrecognised}
			// A row with data is never passed over as a title.
			if options.IsHeader(guess.cells) {
				guess.fit = recognised
			} else if slices.ContainsFunc(guess.cells, options.IsData) {
				if row > 0 {
					break
				}
				guess.fit = dataFirst
			}
			if guess.fit > best.fit || guess.fit == best.fit && len(guess.cells) > len(best.cells) {
				best = guess
			}
			if guess.fit != unrecognised {
				break
			}
		}
	}
	return best
}

func (s *scanner) names() []string {
	names := make([]string, len(s.cells))
	for i, c := range s.cells {
		names[i] = strings.TrimSpace(string(c.text))
	}
	return names
}
