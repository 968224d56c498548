package api

import (
	"cmp"

	"sluice/cmd/internal/console"
	"sluice/stream"
)

// wantsFile is for a route that answers with JSON otherwise.
func (c call) wantsFile() bool { return c.query.Get("name")+c.query.Get("out_format") != "" }

// forPeople returns the download that the query asks for, in the console's words.
func (c call) forPeople() (stream.Download, error) {
	name := cmp.Or(c.query.Get("language"), "en")
	language, found := console.FindLanguage(name)
	if !found {
		return stream.Download{}, stream.Code("unknown_language").Usagef("the language is %.20q: it must be en or zh", name)
	}
	return stream.Download{Name: c.fileName(), Writing: c.writing(), Language: language}, nil
}
