package rules

import (
	"encoding/binary"
	"math"
	"regexp/syntax"
	"slices"
)

// An automaton finds in one pass which of up to 16 patterns match a whole text. It ignores assertions such as $.
type automaton struct {
	alphabet
	// next has a row for each state, with the start of the next state's row for each letter. State zero matches nothing more, and one is the start.
	next    []uint32
	matches []uint16
}

// compileAutomaton is for libphonenumber's expressions.
func compileAutomaton(expressions []string) automaton {
	var patterns []pattern
	for _, expression := range expressions {
		patterns = append(patterns, compilePattern(expression))
	}
	return *newAutomaton(patterns, digitsOnly, math.MaxInt)
}

// compileRegex returns the automaton of a rule's regex for ASCII text, which is ten times as fast as package regexp.
// It returns nil if the expression has an assertion inside it, or is large.
func compileRegex(expression string) *automaton {
	const mostSteps, mostStates = 1000, 300
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil
	}
	if subs := parsed.Sub; parsed.Op == syntax.OpConcat { // a whole text is matched anyway
		if subs[0].Op == syntax.OpBeginText {
			subs[0] = &syntax.Regexp{Op: syntax.OpEmptyMatch}
		}
		if subs[len(subs)-1].Op == syntax.OpEndText {
			subs[len(subs)-1] = &syntax.Regexp{Op: syntax.OpEmptyMatch}
		}
	}
	p := compileParsed(parsed, allASCII)
	if len(p.steps) > mostSteps || slices.ContainsFunc(p.steps, func(s step) bool { return s.op == syntax.InstEmptyWidth }) {
		return nil
	}
	return newAutomaton([]pattern{p}, allASCII, mostStates)
}

// newAutomaton returns nil if there would be too many states.
func newAutomaton(patterns []pattern, letters alphabet, mostStates int) *automaton {
	a, b := &automaton{alphabet: letters}, stateBuilder{patterns: patterns, known: map[string]uint32{}}
	for _, p := range patterns {
		b.visited = append(b.visited, make([]int, len(p.steps)))
	}
	b.endState()
	for i, p := range patterns {
		b.reach(uint32(i), p.start)
	}
	b.endState()
	for len(a.matches) < len(b.states) {
		if len(b.states) > mostStates {
			return nil
		}
		state := b.states[len(a.matches)]
		var matches uint16
		for c := letters.first; c < letters.first+letters.size; c++ {
			for _, entry := range state {
				if s := &patterns[entry>>stepBits].steps[entry&(1<<stepBits-1)]; s.op == syntax.InstMatch {
					matches |= 1 << (entry >> stepBits)
				} else if s.takes(c) {
					b.reach(entry>>stepBits, s.out)
				}
			}
			a.next = append(a.next, b.endState()*uint32(letters.size))
		}
		a.matches = append(a.matches, matches)
	}
	return a
}

const stepBits = 24

// A stateBuilder numbers the sets of steps that a text can reach. An entry of a set is a step below its pattern's index.
type stateBuilder struct {
	patterns []pattern
	states   [][]uint32
	known    map[string]uint32

	reached []uint32
	round   int
	visited [][]int // the last round of each step, as (a*)* leads in a circle
	key     []byte
}

func (b *stateBuilder) reach(index, at uint32) {
	if b.visited[index][at] == b.round {
		return
	}
	b.visited[index][at] = b.round
	switch s := &b.patterns[index].steps[at]; s.op {
	case syntax.InstRune, syntax.InstMatch, syntax.InstFail:
		b.reached = append(b.reached, index<<stepBits|at)
	case syntax.InstAlt, syntax.InstAltMatch:
		b.reach(index, s.out)
		b.reach(index, s.arg)
	default:
		b.reach(index, s.out)
	}
}

// endState returns the number of the set that has been reached, and starts another.
func (b *stateBuilder) endState() uint32 {
	slices.Sort(b.reached)
	b.key, _ = binary.Append(b.key[:0], binary.LittleEndian, b.reached)
	number, found := b.known[string(b.key)]
	if !found {
		number = uint32(len(b.states))
		b.known[string(b.key)], b.states = number, append(b.states, slices.Clone(b.reached))
	}
	b.reached, b.round = b.reached[:0], b.round+1
	return number
}

// match returns a bit for each pattern that matches. The text must be of the automaton's alphabet.
func (a *automaton) match(text []byte) uint16 {
	matches, _ := a.try(text)
	return matches
}

// try is match for any text. It returns false if it meets another letter before the answer is known.
func (a *automaton) try(text []byte) (matches uint16, known bool) {
	next, first, size := a.next, a.first, a.size
	row := uint32(size)
	for _, c := range text {
		if c-first >= size {
			return 0, false
		}
		row = next[row+uint32(c-first)]
		if row == 0 {
			return 0, true
		}
	}
	return a.matches[row/uint32(size)], true
}
