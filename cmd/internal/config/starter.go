package config

import (
	_ "embed"
	"io"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"sluice/stream"
)

//go:embed starter.yaml.tmpl
var starter string

// WriteStarter writes a commented configuration for lists like found, which was read with the settings in.
func WriteStarter(out io.Writer, found stream.Inspection, in stream.Input) error {
	if found.Headerless {
		for _, c := range found.Columns {
			in.Columns = append(in.Columns, c.Name)
		}
	}
	var input []string
	for _, setting := range [][2]string{
		{"format", in.Format}, {"encoding", in.Encoding}, {"delimiter", in.Delimiter}, {"line_end", in.LineEnd}, {"escape", in.Escape},
		{"sheet", in.Sheet}, {"date_order", in.DateOrder}, {"null", in.Null}, {"int96", in.Int96},
	} {
		if setting[1] != "" {
			input = append(input, setting[0]+": "+scalar(setting[1]))
		}
	}
	if in.Columns != nil {
		var names []string
		for _, name := range in.Columns {
			names = append(names, scalar(name))
		}
		input = append(input, "columns: ["+strings.Join(names, ", ")+"]")
	}
	other := found.Phone
	for _, c := range found.Columns {
		if c.Name != found.Phone && c.Type != "nested" && other == found.Phone {
			other = c.Name
		}
	}
	return template.Must(template.New("").Funcs(template.FuncMap{"scalar": scalar}).Parse(starter)).Execute(out, struct {
		stream.Inspection
		Input []string
		Other string // a column for the examples
	}{found, input, other})
}

// scalar quotes text where needed, so that neither YAML nor variable expansion changes it.
func scalar(text string) string {
	if regexp.MustCompile(`^\pL[\pL\d_-]*$`).MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(strings.ReplaceAll(text, "${", "$${"))
}
