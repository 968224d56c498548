package console

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// A Language has the texts of the pages, so that a download says what the screen does. It reads them from the pages' own scripts.
type Language struct{ texts map[string]string }

// FindLanguage takes en or zh, with or without a region.
func FindLanguage(name string) (_ Language, found bool) {
	name, _, _ = strings.Cut(strings.ToLower(name), "-")
	l, found := languages()[name]
	return l, found
}

var languages = sync.OnceValue(func() map[string]Language {
	all := map[string]Language{}
	for _, name := range []string{"en", "zh"} {
		texts := map[string]string{}
		for _, entry := range findInScript("text/"+name+".js", `(?m)^  "?([^":\n]+)"?:\s+(".*"),$`) {
			texts[entry[1]], _ = strconv.Unquote(entry[2]) // a test compares them with what a browser reads
		}
		all[name] = Language{texts}
	}
	return all
})

// A phrase is a sentence of the service, and the key of its text.
type phrase struct {
	pattern *regexp.Regexp
	key     string
}

var phrases = sync.OnceValue(func() (all []phrase) {
	for _, entry := range findInScript("parts/phrases.js", `\[\s*/(\^.+)/(s?),\s+"([^"]+)",?\s*\]`) {
		all = append(all, phrase{regexp.MustCompile("(?" + entry[2] + ":" + entry[1] + ")"), entry[3]})
	}
	return all
})

func findInScript(name, pattern string) [][]string {
	script, _ := static.ReadFile("static/" + name) // embedded files never fail
	return regexp.MustCompile(pattern).FindAllStringSubmatch(string(script), -1)
}

// Term is term of language.js.
func (l Language) Term(kind, word string) string {
	if text, found := l.texts[kind+"."+word]; found {
		return text
	}
	return word
}

// Sentence is saidInParts of phrases.js.
func (l Language) Sentence(text string) string {
	if whole, found := l.translate(text); found {
		return whole
	}
	parts := strings.Split(text, ", ")
	for i, part := range parts {
		parts[i], _ = l.translate(part)
	}
	return strings.Join(parts, ", ")
}

func (l Language) translate(text string) (_ string, found bool) {
	for _, p := range phrases() {
		match := p.pattern.FindStringSubmatch(text)
		if match == nil {
			continue
		}
		form, many, differs := strings.Cut(l.texts[p.key], "|")
		if n := p.pattern.SubexpIndex("n"); differs && (n < 0 || match[n] != "1") {
			form = many
		}
		var pairs []string
		for i, name := range p.pattern.SubexpNames() {
			pairs = append(pairs, "{"+name+"}", match[i])
		}
		return strings.NewReplacer(pairs...).Replace(form), true
	}
	return text, false
}
