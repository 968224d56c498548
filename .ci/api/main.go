// Command api fails if the exported Go API is incompatible with the one in the folder released.
// It is a module of its own, so that the product does not depend on apidiff.
//
//	go run -C .ci/api .          # check
//	go run -C .ci/api . -record  # at a release: record the present API
package main

import (
	"bytes"
	"errors"
	"flag"
	"go/token"
	"go/types"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

// An api is the export data of each importable package, by import path.
type api map[string][]byte

const folder = "released" // has a file for each package, named by its path with dots for slashes

func main() {
	log.SetFlags(0)
	record := flag.Bool("record", false, "record the present API as released")
	flag.Parse()

	present := export("../..", "./rules/...", "./state/...", "./sinks/...", "./stream/...", "./bench/gen/...")
	if *record {
		for path, data := range present {
			check(os.WriteFile(filepath.Join(folder, strings.ReplaceAll(path, "/", ".")), data, 0o666))
		}
		return
	}
	released := api{}
	for _, file := range must(os.ReadDir(folder)) {
		released[strings.ReplaceAll(file.Name(), ".", "/")] = must(os.ReadFile(filepath.Join(folder, file.Name())))
	}
	if broken := incompatible(released, present); len(broken) > 0 {
		log.Fatalf("These changes break the released API:\n%s", strings.Join(broken, "\n"))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func isInternal(p *types.Package) bool {
	return p != nil && strings.HasPrefix(p.Path(), "sluice/") && strings.Contains(p.Path()+"/", "/internal/")
}

func export(dir string, patterns ...string) api {
	config := &packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes, Env: append(os.Environ(), "CGO_ENABLED=0")}
	loaded := must(packages.Load(config, patterns...))
	if packages.PrintErrors(loaded) > 0 {
		check(errors.New("the packages do not build"))
	}
	a := api{}
	for _, p := range loaded {
		if !isInternal(p.Types) {
			var data bytes.Buffer
			check(gcexportdata.Write(&data, token.NewFileSet(), p.Types)) // an empty set leaves out the files' paths
			a[p.PkgPath] = data.Bytes()
		}
	}
	return a
}

// incompatible lists the changes that can break an importer.
func incompatible(released, present api) (broken []string) {
	for _, path := range slices.Sorted(maps.Keys(released)) {
		if present[path] == nil {
			broken = append(broken, path+": removed")
			continue
		}
		for _, change := range apidiff.Changes(released.view(path), present.view(path)).Changes {
			if !change.Compatible {
				broken = append(broken, path+": "+change.Message)
			}
		}
	}
	return broken
}

// view returns a package as its importers see it.
//
// apidiff compares the types of other packages by name and path alone. It would refuse a type that has moved to an internal
// package behind an alias, and miss any later change to its fields. So we present each internal type as declared
// by the package that has an alias for it, or else by the package that is being compared.
func (a api) view(path string) *types.Package {
	all, public := map[string]*types.Package{}, slices.Sorted(maps.Keys(a)) // sorted, so a parent's alias wins
	for _, p := range public {
		must(gcexportdata.Read(bytes.NewReader(a[p]), token.NewFileSet(), all, p))
	}
	for _, p := range public {
		for _, name := range typeNames(all[p]) {
			if name.Exported() {
				move(name, all[p])
			}
		}
	}
	for _, p := range all {
		for _, name := range typeNames(p) {
			if !name.IsAlias() {
				move(name, all[path])
			}
		}
	}
	return all[path]
}

// move declares the type that a name stands for in another package, under that name, if the type is internal.
func move(name *types.TypeName, to *types.Package) {
	if named, ok := types.Unalias(name.Type()).(*types.Named); ok && isInternal(named.Obj().Pkg()) {
		*named.Obj() = *types.NewTypeName(token.NoPos, to, name.Name(), named.Origin())
	}
}

func typeNames(p *types.Package) (names []*types.TypeName) {
	for _, id := range p.Scope().Names() {
		if name, ok := p.Scope().Lookup(id).(*types.TypeName); ok {
			names = append(names, name)
		}
	}
	return names
}
