package rules

import "unicode/utf8"

const (
	// No number is written with fewer or more digits, counting its prefixes and its extension.
	minWrittenDigits = 6
	maxWrittenDigits = 24
	// Unused digits are taken for a mistyped number if there are this many in a row.
	typoDigits = 7
)

// Numbers returns every usable number in a cell, in order. Punctuation, spaces or words may stand between them.
func (r *ListReader) Numbers(text []byte) []uint64 {
	numbers, _ := r.Split(nil, text)
	return numbers
}

// Split is [ListReader.Numbers] with an area code, which may be empty, for the numbers that lack one.
// It also reports whether the rest of the cell has enough digits to be a mistyped number.
func (r *ListReader) Split(areaCode, text []byte) (numbers []uint64, leftover bool) {
	if number := r.country.readInArea(areaCode, text); usable(number) {
		return []uint64{number}, false
	}
	var textScratch [scratchSize]byte
	var groupScratch [8]digitGroup
	folded := foldText(textScratch[:0], text)
	groups := appendGroups(groupScratch[:0], folded)
	for len(groups) > 0 {
		size := 1
		for size < len(groups) && groups[size].joined {
			size++
		}
		var unused int
		numbers, unused = r.country.appendNumbers(numbers, areaCode, folded, groups[:size])
		leftover = leftover || unused >= typoDigits
		groups = groups[size:]
	}
	return numbers, leftover
}

// readInArea reads a number that may lack its area code. In some countries, a local number can also be read as a whole one.
func (c country) readInArea(areaCode, text []byte) uint64 {
	alone := c.readEntry(text)
	if len(areaCode) == 0 {
		return alone
	}
	var scratch [2][scratchSize]byte
	d, _ := readDialled(scratch[0][:], text)
	if len(d.digits) == 0 || d.international || usable(alone) && (c.plan == nil || d.digits[0] == '0') {
		return alone
	}
	if joined := c.readEntry(append(append(append(scratch[1][:0], areaCode...), ' '), text...)); usable(joined) {
		return joined
	}
	return alone
}

func foldText(folded, text []byte) []byte {
	for len(text) > 0 {
		r, width := utf8.DecodeRune(text)
		text = text[width:]
		if c := foldRune(r); c != invisible {
			folded = append(folded, c)
		}
	}
	return folded
}

// A digitGroup is a stretch of digits in folded text.
type digitGroup struct {
	start, end int // start is at the group's plus sign, if it has one
	digits     int
	joined     bool // only the punctuation of a number separates it from the previous group
	afterSlash bool // only a slash does
}

// appendGroups finds the groups of digits. It leaves out dates, since 2024-01-15 10:30 has the digits of a number.
func appendGroups(groups []digitGroup, text []byte) []digitGroup {
	joined, afterSlash := false, false
	for at := 0; at < len(text); {
		c := text[at]
		if size := dateSize(text[at:]); size > 0 && (at == 0 || text[at-1] != '-') {
			at, joined, afterSlash = at+size, false, false
			continue
		}
		if c-'0' > 9 {
			afterSlash = c == '/' && joined || c == ' ' && afterSlash
			joined = joined && joinsDigits(c)
			at++
			continue
		}
		g := digitGroup{start: at, digits: leadingDigits(text[at:]), joined: joined, afterSlash: afterSlash}
		g.end = at + g.digits
		if at > 0 && text[at-1] == '+' && (at == 1 || text[at-2]-'0' > 9) { // between two digits, a plus means "and"
			g.start--
		}
		groups = append(groups, g)
		at, joined, afterSlash = g.end, true, false
	}
	return groups
}

func joinsDigits(c byte) bool { return c == ' ' || c == '-' || c == '.' || c == '(' || c == ')' }

func leadingDigits(text []byte) (count int) {
	for count < len(text) && text[count]-'0' <= 9 {
		count++
	}
	return count
}

// dateSize returns the length of a date such as 2024-1-15 at the start of text, or zero.
func dateSize(text []byte) int {
	if leadingDigits(text) != 4 || string(text[:2]) != "19" && string(text[:2]) != "20" {
		return 0
	}
	size := 4
	for range 2 {
		if size == len(text) || text[size] != '-' && text[size] != '/' && text[size] != '.' {
			return 0
		}
		digits := leadingDigits(text[size+1:])
		if digits == 0 || digits > 2 {
			return 0
		}
		size += 1 + digits
	}
	return size
}

// A reading is the best way to read the groups from one position on.
type reading struct {
	first         uint64 // the number that starts at this position, or zero if its group is unused
	next          int    // the position after it
	digits, count int    // of all its numbers
}

// appendNumbers reads groups that are joined, and returns how many of their digits are in no number. A space or
// a dash may stand inside a number or between two. So it takes the reading that uses most digits, in the fewest numbers.
func (c country) appendNumbers(numbers []uint64, areaCode, text []byte, groups []digitGroup) (_ []uint64, unused int) {
	var scratch [8]reading
	best := append(scratch[:0], make([]reading, len(groups)+1)...)
	for i := len(groups) - 1; i >= 0; i-- {
		unused += groups[i].digits
		best[i] = reading{next: i + 1, digits: best[i+1].digits, count: best[i+1].count}
		for end, digits := i, 0; end < len(groups) && digits+groups[end].digits <= maxWrittenDigits; end++ {
			digits += groups[end].digits
			if digits < minWrittenDigits {
				continue
			}
			piece := text[groups[i].start:groups[end].end]
			number := c.readInArea(areaCode, piece)
			if !usable(number) && end == 0 && groups[0].afterSlash && len(numbers) > 0 {
				number = inSameArea(numbers[len(numbers)-1], piece)
			}
			option := reading{number, end + 1, digits + best[end+1].digits, 1 + best[end+1].count}
			if usable(number) && (option.digits > best[i].digits || option.digits == best[i].digits && option.count < best[i].count) {
				best[i] = option
			}
		}
	}
	for i := 0; i < len(groups); i = best[i].next {
		if best[i].first != 0 {
			numbers = append(numbers, best[i].first)
		}
	}
	return numbers, unused - best[0].digits
}

// inSameArea reads the second number of 010-62345678/62345679, which shares the area code of the first.
func inSameArea(first uint64, local []byte) uint64 {
	national := first - chinaLong
	if first < chinaLong {
		national = first - chinaShort
	}
	switch {
	case national >= 1e11, isChineseMobile(first), !allDigits(local):
		return badPrefix
	case len(local) == 8 && hasEightDigits[national/1e8], len(local) == 7 && national < 1e10 && hasSevenDigits[national/1e7]:
		return first - first%pow10[len(local)] + digitsValue(local)
	}
	return badLength
}
