package rules

import (
	"regexp/syntax"
)

// libphonenumber describes numbers with regular expressions, which take microseconds in package
// regexp. The matcher here and an [automaton] take nanoseconds.

// A pattern matches a prefix of some digits, with Perl's leftmost-first semantics.
type pattern struct {
	steps []step
	start uint32
}

type step struct {
	op       syntax.InstOp
	accepts  [2]uint64 // a bit for each ASCII character
	out, arg uint32
}

func (s *step) takes(c byte) bool { return s.accepts[c/64%2]>>(c%64)&1 != 0 }

// An alphabet is a range of ASCII. A matcher knows no other characters.
type alphabet struct{ first, size byte }

var digitsOnly, allASCII = alphabet{'0', 10}, alphabet{0, 128}

// groups has where each group of a match starts and ends. The first is the whole.
type groups [16][2]int8

// compilePattern is for digits. It panics on a bad expression, because all expressions come from the library.
func compilePattern(expression string) pattern {
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		panic(err)
	}
	return compileParsed(parsed, digitsOnly)
}

func compileParsed(parsed *syntax.Regexp, letters alphabet) pattern {
	program, _ := syntax.Compile(parsed.Simplify()) // it never fails
	p := pattern{start: uint32(program.Start)}
	for _, inst := range program.Inst {
		s := step{op: inst.Op, out: inst.Out, arg: inst.Arg}
		if inst.Op >= syntax.InstRune {
			s.op = syntax.InstRune
			for c := letters.first; c < letters.first+letters.size; c++ {
				if inst.MatchRune(rune(c)) {
					s.accepts[c/64] |= 1 << (c % 64)
				}
			}
		}
		p.steps = append(p.steps, s)
	}
	return p
}

// match needs fewer than 128 digits. A group that did not match ends at zero.
func (p *pattern) match(digits []byte, found *groups) bool {
	*found = groups{}
	return p.run(p.start, digits, 0, found)
}

func (p *pattern) run(at uint32, digits []byte, position int, found *groups) bool {
	for ; ; at = p.steps[at].out {
		switch s := &p.steps[at]; s.op {
		case syntax.InstRune:
			if position == len(digits) || !s.takes(digits[position]) {
				return false
			}
			position++
		case syntax.InstAlt, syntax.InstAltMatch:
			return p.run(s.out, digits, position, found) || p.run(s.arg, digits, position, found)
		case syntax.InstCapture:
			mark := &found[s.arg/2][s.arg%2]
			before := *mark
			*mark = int8(position)
			if p.run(s.out, digits, position, found) {
				return true
			}
			*mark = before
			return false
		case syntax.InstEmptyWidth: // only $ occurs
			if position != len(digits) {
				return false
			}
		case syntax.InstMatch:
			found[0][1] = int8(position)
			return true
		case syntax.InstFail:
			return false
		default:
		}
	}
}

// wantsMore reports whether more digits after these could change the match.
func (p *pattern) wantsMore(at uint32, digits []byte) bool {
	switch s := p.steps[at]; s.op {
	case syntax.InstRune:
		return len(digits) == 0 || s.takes(digits[0]) && p.wantsMore(s.out, digits[1:])
	case syntax.InstAlt, syntax.InstAltMatch:
		return p.wantsMore(s.out, digits) || p.wantsMore(s.arg, digits)
	case syntax.InstMatch, syntax.InstFail:
		return false
	default:
		return s.op == syntax.InstEmptyWidth || p.wantsMore(s.out, digits)
	}
}

// expand appends a template's digits, with $1 for the first group.
func (g *groups) expand(text []byte, template string, digits []byte) []byte {
	for i := 0; i < len(template); i++ {
		if template[i] == '$' {
			i++
			text = append(text, digits[g[template[i]-'0'][0]:g[template[i]-'0'][1]]...)
		} else if template[i]-'0' <= 9 {
			text = append(text, template[i])
		}
	}
	return text
}
