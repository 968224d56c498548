package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"sluice/rules/internal/numbering"
)

// A plan is a country's numbering, compiled from libphonenumber's data. It reads digits as the library does.
type plan struct {
	code      string
	codeValue uint64
	main      *plan // of the countries that share the code

	exit, trunk pattern // what is dialled before a country code, and before a national number
	transform   string  // replaces the trunk prefix, if the prefix's last group matched
	lastGroup   int
	keepsZero   bool
	plainStarts [1000]int8

	kinds     automaton
	byLength  [maxDialled + 1]uint16 // for each length, the kinds of number that can have it
	localOnly [maxDialled + 1]bool
	longest   int
	mobiles   uint16
	formats   func() []dialFormat
}

const maxDialled = 48 // more than any way of dialling a number

// The kinds of number. The bits above these are toll-free, premium and the like.
const (
	kindAny = 1 << iota
	kindMobile
	kindFixed
	firstSpecialKind
)

type dialFormat struct {
	lead, whole pattern
	template    string
}

// plans returns each country's plan, which is compiled on first use.
var plans = sync.OnceValue(func() map[string]func() *plan {
	all := map[string]func() *plan{}
	for _, name := range numbering.Countries() {
		all[name] = sync.OnceValue(func() *plan {
			facts := numbering.PlanOf(name)
			p := compilePlan(facts)
			if main := numbering.Sharing(facts.Code)[0]; main != name {
				p.main = all[main]()
			}
			return p
		})
	}
	return all
})

// countriesOf returns the calling code that starts the digits, and its countries, the main one first.
func countriesOf(international []byte) (code []byte, names []string) {
	for length := 1; length <= min(3, len(international)) && international[0] != '0'; length++ {
		if names := numbering.Sharing(int(digitsValue(international[:length]))); len(names) > 0 {
			return international[:length], names
		}
	}
	return nil, nil
}

func compilePlan(facts numbering.Plan) *plan {
	p := &plan{
		code: strconv.Itoa(facts.Code), codeValue: uint64(facts.Code), mobiles: kindMobile,
		exit: compilePattern(facts.ExitPattern), trunk: compilePattern(facts.TrunkPattern),
		transform: facts.Transform, lastGroup: regexp.MustCompile(facts.TrunkPattern).NumSubexp(),
		keepsZero: facts.TrunkPrefix != "0", longest: int(slices.Max(facts.Kinds[0].Lengths)),
		formats: sync.OnceValue(func() (formats []dialFormat) {
			for _, f := range facts.Formats {
				formats = append(formats, dialFormat{compilePattern(f.Lead), compilePattern("(?:" + f.Pattern + ")$"), f.Template})
			}
			return formats
		}),
	}
	p.main = p
	if facts.MobilesAreLikeFixed {
		p.mobiles = kindFixed
	}
	var expressions []string
	for i, kind := range facts.Kinds {
		expressions = append(expressions, kind.Pattern)
		for length := range p.byLength {
			if len(kind.Lengths) == 0 || slices.Contains(kind.Lengths, int32(length)) {
				p.byLength[length] |= 1 << i
			}
		}
	}
	for _, length := range facts.LocalLengths {
		p.localOnly[length] = true
	}
	p.kinds = compileAutomaton(expressions)
	p.findPlainStarts()
	return p
}

// readPlain is the fast path for bare digits that are a valid national number, with or without the usual trunk prefix.
func (p *plan) readPlain(cell []byte) (uint64, bool) {
	if len(cell) < plainLead || len(cell) > maxDigits-len(p.code) {
		return 0, false
	}
	lead := 0
	for _, c := range cell[:plainLead] {
		c -= '0'
		if c > 9 {
			return 0, false
		}
		lead = lead*10 + int(c)
	}
	skip := p.plainStarts[lead]
	if skip < 0 {
		return 0, false
	}
	row, value, next := uint32(10), p.codeValue, p.kinds.next
	for _, c := range cell[skip:] {
		c -= '0'
		if c > 9 {
			return 0, false
		}
		row, value = next[row+uint32(c)], value*10+uint64(c)
	}
	length := len(cell) - int(skip)
	kinds := p.kinds.matches[row/10] & p.byLength[length]
	return value, kinds&kindAny != 0 && kinds != kindAny && !p.localOnly[length]
}

const plainLead = 3

// findPlainStarts records the length of the trunk prefix for each first three digits, or -1 if three digits do not decide it.
func (p *plan) findPlainStarts() {
	for lead := range p.plainStarts {
		digits := fmt.Appendf(nil, "%03d", lead)
		var found groups
		p.plainStarts[lead] = -1
		switch {
		case p.hasCode(digits), digits[0] == '0' && digits[1] == '0', p.exit.match(digits, &found), p.exit.wantsMore(p.exit.start, digits), p.trunk.wantsMore(p.trunk.start, digits):
		case !p.trunk.match(digits, &found):
			p.plainStarts[lead] = 0
		case p.transform == "" || found[p.lastGroup][1] == 0:
			p.plainStarts[lead] = found[0][1]
		}
	}
}

// read returns the number or its fault. Lists are read leniently: a range may be unused, or belong to a country with the same code.
func (p *plan) read(d dialled, lenient bool) uint64 {
	switch {
	case len(d.digits) > maxDialled-8:
		return badLength
	case !d.international:
		return p.readAsDialled(d.digits, lenient)
	case d.zeros == nil:
		return p.readInternational(d.digits, lenient)
	case p.hasCode(p.afterExitCode(d.zeros)):
		return p.readAsDialled(d.zeros, lenient)
	}
	// People write 00 even in countries whose exit code is different or longer.
	if number := p.readAsDialled(d.zeros, false); usable(number) {
		return number
	}
	return p.readInternational(d.digits, lenient)
}

func (p *plan) hasCode(digits []byte) bool {
	return len(digits) >= len(p.code) && string(digits[:len(p.code)]) == p.code
}

func (p *plan) readInternational(digits []byte, lenient bool) uint64 {
	if !p.hasCode(digits) {
		return badPrefix
	}
	var scratch [maxDialled]byte
	return p.judge(p.main.national(scratch[:0], digits[len(p.code):]), lenient)
}

// afterExitCode returns the digits after the country's exit code, or nil.
func (p *plan) afterExitCode(digits []byte) []byte {
	var found groups
	if len(digits) <= maxDialled && p.exit.match(digits, &found) && int(found[0][1]) < len(digits) && digits[found[0][1]] != '0' {
		return digits[found[0][1]:]
	}
	return nil
}

func (p *plan) readAsDialled(digits []byte, lenient bool) uint64 {
	if len(digits) == 0 {
		return noNumber
	} else if rest := p.afterExitCode(digits); rest != nil {
		return p.readInternational(rest, lenient)
	}
	var scratch [2][maxDialled]byte
	if p.hasCode(digits) { // without its plus
		rest := p.withoutTrunk(scratch[0][:0], digits[len(p.code):])
		if len(digits) > p.longest && !p.localOnly[len(digits)] || !p.fits(digits) && p.fits(rest) {
			return p.judge(p.main.national(scratch[1][:0], rest), lenient)
		}
	}
	return p.judge(p.national(scratch[0][:0], digits), lenient)
}

func (p *plan) fits(national []byte) bool { return p.kinds.match(national)&kindAny != 0 }

// withoutTrunk removes the trunk prefix, unless the number is valid only with it.
func (p *plan) withoutTrunk(scratch, digits []byte) []byte {
	var found groups
	if !p.trunk.match(digits, &found) || found[0][1] == 0 {
		return digits
	}
	rest := digits[found[0][1]:]
	if p.transform != "" && found[p.lastGroup][1] > 0 {
		rest = append(found.expand(scratch, p.transform, digits), rest...)
	}
	if p.fits(digits) && !p.fits(rest) {
		return digits
	}
	return rest
}

func (p *plan) national(scratch, digits []byte) []byte {
	if rest := p.withoutTrunk(scratch, digits); len(rest) > p.longest || p.byLength[len(rest)]&kindAny != 0 && !p.localOnly[len(rest)] {
		return rest
	}
	return digits
}

func (p *plan) judge(national []byte, lenient bool) uint64 {
	if len(national) > maxDigits-len(p.code) || p.byLength[len(national)]&kindAny == 0 && (!lenient || p.main.byLength[len(national)]&kindAny == 0) {
		return badLength
	} else if kinds := p.kinds.match(national) & p.byLength[len(national)]; !lenient && (kinds&kindAny == 0 || kinds == kindAny) {
		return badPrefix
	}
	return p.codeValue*pow10[len(national)] + digitsValue(national)
}

// isMobile is also true for numbers that may be mobile or fixed, as in North America.
func (p *plan) isMobile(number uint64) bool {
	var scratch [maxDialled]byte
	national := appendDigits(scratch[:0], number)[len(p.code):]
	kinds := p.kinds.match(national) & p.byLength[len(national)]
	return kinds < firstSpecialKind && kinds&p.mobiles != 0
}

func (p *plan) appendNational(text []byte, number uint64) []byte {
	var scratch [maxDialled]byte
	var found groups
	national, formats := appendDigits(scratch[:0], number)[len(p.code):], p.main.formats()
	for i := range formats {
		if f := &formats[i]; f.lead.match(national, &found) && f.whole.match(national, &found) {
			return found.expand(text, f.template, national)
		}
	}
	return append(text, national...)
}
