package rules

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func randomRegex(random *rand.Rand, depth int) string {
	atoms := []string{"a", "b", "K", "[ab]", "[^a]", ".", `\d`, `\w`, "号", `\p{Han}`, "", "^", "$", `\b`, `\n`}
	if depth == 0 {
		return atoms[random.IntN(len(atoms))]
	}
	forms := []string{"%%", "%%", "%|%", "(%)*", "(%)+?", "(%)?", "(%){2,3}", "(?i:%)", "(?s:%)", "(?m:%)", "^%$"}
	expression := forms[random.IntN(len(forms))]
	for strings.Contains(expression, "%") {
		expression = strings.Replace(expression, "%", randomRegex(random, random.IntN(depth)), 1)
	}
	return expression
}

func TestARegexGivesTheAnswersOfPackageRegexp(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(20, 1))
	letters := []string{"a", "b", "A", "k", "\u212a", "1", "\n", "号", "\xff"}
	var compiled, matched int
	for range 1500 {
		expression := randomRegex(random, 4)
		c, err := newCellCheck(Rule{Regex: expression}, Given{})
		if err != nil {
			t.Fatal(err)
		} else if c.ascii == nil {
			continue
		}
		compiled++
		want := regexp.MustCompile(`^(?:` + expression + `)$`)
		for range 50 {
			var text []byte
			for range random.IntN(5) {
				text = append(text, letters[random.IntN(1+random.IntN(len(letters)))]...)
			}
			if got := c.matchesRegex(text); got != want.Match(text) {
				t.Fatalf("%q on %q gives %v", expression, text, got)
			} else if got {
				matched++
			}
		}
	}
	if compiled < 500 || matched < 2000 {
		t.Errorf("only %d expressions had an automaton, and %d texts matched", compiled, matched)
	}
}

func TestARegexWithTooManyStatesHasNoAutomaton(t *testing.T) {
	t.Parallel()
	if compileRegex(`^[0-9a-f]{32}$`) == nil || compileRegex(`[ab]*a[ab]{30}`) != nil {
		t.Error("only the first expression should have an automaton")
	}
}
