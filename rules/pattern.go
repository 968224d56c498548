package rules

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
)

// libphonenumber describes numbers with regular expressions, which take microseconds in package
// regexp. The matchers here handle only digits, and take nanoseconds.

// A pattern matches a prefix of some digits, with Perl's leftmost-first semantics.
type pattern struct {
	steps []step
	start uint32
}

type step struct {
	op       syntax.InstOp
	digits   uint16 // a bit for each digit that the step accepts
	out, arg uint32
}

// groups has where each group of a match starts and ends. The first is the whole.
type groups [16][2]int8

// compilePattern panics on a bad expression, because all expressions come from the library.
func compilePattern(expression string) pattern {
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		panic(err)
	}
	program, _ := syntax.Compile(parsed.Simplify()) // it never fails
	p := pattern{start: uint32(program.Start)}
	for _, inst := range program.Inst {
		s := step{op: inst.Op, out: inst.Out, arg: inst.Arg}
		if inst.Op >= syntax.InstRune {
			s.op = syntax.InstRune
			for digit := range rune(10) {
				if inst.MatchRune('0' + digit) {
					s.digits |= 1 << digit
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
			if position == len(digits) || s.digits>>(digits[position]-'0')&1 == 0 {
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
		return len(digits) == 0 || s.digits>>(digits[0]-'0')&1 != 0 && p.wantsMore(s.out, digits[1:])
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

// An automaton finds in one pass which of up to 16 patterns match a whole string of digits.
type automaton struct {
	next    [][10]uint16 // state zero matches nothing more, and one is the start
	matches []uint16
}

func compileAutomaton(expressions []string) automaton {
	patterns := make([]pattern, len(expressions))
	var a automaton
	var states [][]uint32 // the steps that are reached, each below its pattern's index
	known := map[string]uint16{}
	var reach func(reached []uint32, index, at uint32) []uint32
	reach = func(reached []uint32, index, at uint32) []uint32 {
		switch s := patterns[index].steps[at]; s.op {
		case syntax.InstRune, syntax.InstMatch, syntax.InstFail:
			return append(reached, index<<24|at)
		case syntax.InstAlt, syntax.InstAltMatch:
			return reach(reach(reached, index, s.out), index, s.arg)
		default:
			return reach(reached, index, s.out)
		}
	}
	var key []byte
	stateOf := func(reached []uint32) uint16 {
		slices.Sort(reached)
		reached = slices.Compact(reached)
		key, _ = binary.Append(key[:0], binary.LittleEndian, reached)
		if _, found := known[string(key)]; !found {
			known[string(key)], states = uint16(len(states)), append(states, slices.Clone(reached))
		}
		return known[string(key)]
	}
	var reached []uint32
	stateOf(nil)
	for i, expression := range expressions {
		patterns[i] = compilePattern(expression)
		reached = reach(reached, uint32(i), patterns[i].start)
	}
	stateOf(reached)
	for len(a.next) < len(states) {
		state := states[len(a.next)]
		var next [10]uint16
		var matches uint16
		for digit := range next {
			reached = reached[:0]
			for _, entry := range state {
				if s := patterns[entry>>24].steps[entry&(1<<24-1)]; s.op == syntax.InstMatch {
					matches |= 1 << (entry >> 24)
				} else if s.digits>>digit&1 != 0 {
					reached = reach(reached, entry>>24, s.out)
				}
			}
			next[digit] = stateOf(reached)
		}
		a.next, a.matches = append(a.next, next), append(a.matches, matches)
	}
	return a
}

func (a *automaton) match(digits []byte) uint16 {
	state := uint16(1)
	for _, digit := range digits {
		state = a.next[state][digit-'0']
		if state == 0 {
			break
		}
	}
	return a.matches[state]
}
