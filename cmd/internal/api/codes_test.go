package api

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
)

var updateCodes = flag.Bool("update-codes", false, "rewrite the table of error codes in openapi.yaml")

// inspectSource visits each node of the product's Go code. place is the file's path from the module's root, and the function's name after a colon.
func inspectSource(t *testing.T, visit func(place string, node ast.Node)) {
	t.Helper()
	root := os.DirFS("../../..")
	for _, top := range []string{"cmd", "stream"} {
		err := fs.WalkDir(root, top, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), "../../../"+name, nil, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			for _, declaration := range file.Decls {
				place := name + ":"
				if function, ok := declaration.(*ast.FuncDecl); ok {
					place += function.Name.Name
				}
				ast.Inspect(declaration, func(node ast.Node) bool {
					visit(place, node)
					return true
				})
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

// codesInSource returns the sorted names of each code's values.
func codesInSource(t *testing.T) map[string][]string {
	t.Helper()
	codes := map[string][]string{}
	inspectSource(t, func(place string, node ast.Node) {
		call, ok := node.(*ast.CallExpr)
		if !ok || !slices.Contains([]string{"fault.Code", "stream.Code", "Code"}, types.ExprString(call.Fun)) || place == "stream/errors.go:Code" {
			return
		}
		var words []string
		for i, argument := range call.Args {
			if i > 0 && i%2 == 0 {
				continue
			}
			word, err := strconv.Unquote(types.ExprString(argument))
			if err != nil || len(call.Args)%2 == 0 {
				t.Fatalf("%s: Code takes a literal code, and then pairs of a literal name and a value", place)
			}
			words = append(words, word)
		}
		code, names := words[0], slices.Sorted(slices.Values(words[1:]))
		if earlier, seen := codes[code]; seen && !slices.Equal(earlier, names) {
			t.Errorf("%s: the code %s has the values %q here, and %q elsewhere", place, code, names, earlier)
		}
		codes[code] = names
	})
	return codes
}

// withoutCodes has the starts of the places whose errors no user of the console can cause, so that they need no code.
// If one of them reaches the console even so, it is shown as a fault for the operator.
var withoutCodes = slices.Concat(
	// Commands and routes that the console does not have, and flags that it has no field for
	strings.Fields(`cmd/internal/cli/ cmd/internal/api/cluster.go:needsNode cmd/internal/api/service.go:needsService cmd/internal/api/server.go
		stream/kafka/push.go stream/internal/convert/ stream/internal/deliver/apply.go stream/internal/deliver/check.go:DDL
		stream/internal/lists/dnd_columns.go stream/internal/lists/dnd_flags.go stream/internal/lists/dnd_import.go stream/internal/lists/dnd_sync.go
		stream/internal/lists/dnd_undo.go stream/internal/lists/history.go stream/internal/lists/results
		stream/internal/upkeep/backup.go stream/internal/upkeep/purge.go stream/internal/audit/run.go:ValidateFiles stream/internal/audit/run.go:checkOut
		stream/internal/batch/record.go:CheckContacts stream/internal/deliver/controls.go:PauseSink stream/internal/query/page.go stream/internal/query/export.go:checkExport
		stream/internal/output/ stream/internal/formats/write.go stream/internal/formats/input.go:Validate stream/internal/formats/text.go:findEncoding
		stream/internal/formats/format.go:namedFormat stream/internal/input/failure.go stream/internal/input/local.go stream/internal/input/remote.go`),
	// The configuration
	strings.Fields(`cmd/internal/service/ stream/inbox/ stream/kafka/ stream/staging/ stream/internal/cluster/ stream/internal/shape/
		stream/internal/audit/reference_data.go stream/internal/input/sender.go:BlameConfig stream/internal/settings/targets.go
		stream/internal/settings/settings.go:Validate stream/internal/settings/settings.go:check stream/internal/settings/settings.go:location`),
)

// uncodedKind returns the kind of the error that a node makes without a code, or "".
func uncodedKind(node ast.Node) string {
	switch n := node.(type) {
	case *ast.CallExpr:
		if name := types.ExprString(n.Fun); name == "fault.Usagef" {
			return "Usage"
		} else if name == "fault.New" {
			return strings.TrimPrefix(types.ExprString(n.Args[0]), "fault.")
		}
	case *ast.CompositeLit:
		if n.Type == nil || !slices.Contains([]string{"fault.Error", "stream.Error"}, types.ExprString(n.Type)) {
			return ""
		}
		fields := map[string]string{}
		for _, element := range n.Elts {
			if field, ok := element.(*ast.KeyValueExpr); ok {
				fields[types.ExprString(field.Key)] = types.ExprString(field.Value)
			}
		}
		if _, kind, _ := strings.Cut(fields["Kind"], "."); fields["Code"] == "" {
			return kind
		}
	}
	return ""
}

func TestErrorCodesAreComplete(t *testing.T) {
	unused := slices.Clone(withoutCodes)
	inspectSource(t, func(place string, node ast.Node) {
		covers := func(start string) bool { return strings.HasPrefix(place, start) }
		switch kind := uncodedKind(node); {
		case kind == "Refused":
			t.Errorf("%s refuses an input without a code", place)
		case kind != "Usage" && kind != "NotFound":
		case slices.ContainsFunc(withoutCodes, covers):
			unused = slices.DeleteFunc(unused, covers)
		default:
			t.Errorf("%s blames its caller without a code: use fault.Code, or add the place to withoutCodes if the console cannot cause it", place)
		}
	})
	if len(unused) > 0 {
		t.Errorf("%q have no errors without a code: take them out of withoutCodes", unused)
	}
}

func TestErrorCodesHaveTextsInTheConsole(t *testing.T) {
	script, err := os.ReadFile("../console/static/text/errors.js")
	if err != nil {
		t.Fatal(err)
	}
	const quoted = `\s*("(?:[^"\\]|\\.)+"|'(?:[^'\\]|\\.)+')`
	isChinese := func(r rune) bool { return unicode.Is(unicode.Han, r) }
	codes := codesInSource(t)
	for _, entry := range regexp.MustCompile(`(?m)^  (\w+): \[`+quoted+`,`+quoted).FindAllStringSubmatch(string(script), -1) {
		code, english, chinese := entry[1], entry[2], entry[3]
		names, used := codes[code]
		delete(codes, code)
		if !used {
			t.Errorf("%s has a text, but no error has that code, or it has two texts", code)
		}
		if !strings.ContainsFunc(chinese, isChinese) || strings.Contains(english+chinese, "--") {
			t.Errorf("%s needs an English and a Chinese text, and neither may name a flag", code)
		}
		for _, value := range regexp.MustCompile(`\{(\w+)\}`).FindAllStringSubmatch(english+chinese, -1) {
			if !slices.Contains(names, value[1]) {
				t.Errorf("a text of %s shows %s, and the code has only %q", code, value[0], names)
			}
		}
	}
	for code := range codes {
		t.Errorf("%s has no text in the console's text/errors.js", code)
	}
}

func TestErrorCodesAreInOpenAPI(t *testing.T) {
	codes := codesInSource(t)
	table := "        | Code | Values |\n        | --- | --- |\n"
	for _, code := range slices.Sorted(maps.Keys(codes)) {
		table += fmt.Sprintf("        | `%s` | %s |\n", code, strings.Join(codes[code], ", "))
	}
	written, err := os.ReadFile("openapi.yaml")
	if err != nil {
		t.Fatal(err)
	}
	wanted := regexp.MustCompile(`        \| Code \| Values \|\n(        \|.*\n)+`).ReplaceAllLiteralString(string(written), table)
	if *updateCodes {
		if err := os.WriteFile("openapi.yaml", []byte(wanted), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if !strings.Contains(wanted, table) || wanted != string(written) {
		t.Error("the codes in openapi.yaml are not those in the Go code: run go test ./cmd/internal/api -run ErrorCodes -update-codes")
	}
}
