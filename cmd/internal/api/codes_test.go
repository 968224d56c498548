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
