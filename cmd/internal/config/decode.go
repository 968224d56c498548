package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"sluice/sinks"
	"sluice/sinks/broker"
)

// The library's own decoding is too forgiving for settings that decide who is
// called: it takes 030 for 24, 1.5 for 1, and an empty value for the default.

// decodeSection sets the fields that node names and keeps the others, which is
// how a profile overrides the defaults. An empty section is allowed.
func decodeSection(node *yaml.Node, into any, path string) error {
	if node.IsZero() || node.ShortTag() == "!!null" {
		return nil
	}
	return decodeInto(node, into, path)
}

func decodeInto(node *yaml.Node, into any, path string) error {
	return decode(node, reflect.ValueOf(into).Elem(), path)
}

func decode(node *yaml.Node, into reflect.Value, path string) error {
	node = cmp.Or(node.Alias, node)
	if err := decodeValue(node, into, path); err != nil {
		return err
	}
	if err := validatePart(into.Addr().Interface(), path); err != nil {
		return fmt.Errorf("line %d: %w", lineOf(err, node), err)
	}
	return nil
}

// lineOf returns the line of the key that an error starts with, as in "expect.by is", or else the node's own line.
func lineOf(err error, node *yaml.Node) int {
	subject, _, _ := strings.Cut(err.Error(), " ")
	_, key, _ := strings.Cut(strings.TrimSuffix(subject, ":"), ".")
	for at := 0; node.Kind == yaml.MappingNode && at < len(node.Content); at += 2 {
		if key != "" && node.Content[at].Value == key {
			return node.Content[at].Line
		}
	}
	return node.Line
}

func decodeValue(node *yaml.Node, into reflect.Value, path string) error {
	if done, err := decodeProfilePart(node, into.Addr().Interface(), path); done {
		return err
	}
	switch target := into.Addr().Interface().(type) {
	case *yaml.Node:
		*target = *node
		return nil
	case **broker.TLS:
		*target = nil
		if node.ShortTag() == "!!bool" {
			if !isFalse(node) {
				*target = &broker.TLS{}
			}
			return nil
		}
	case *sinks.Health:
		target.Off = isFalse(node)
		if target.Off {
			return nil
		}
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return decode(node, into.Elem(), path)
	case reflect.Struct:
		return eachEntry(node, path, func(key, value *yaml.Node) error { return decodeField(key, value, into, path) })
	case reflect.Map:
		into.Set(reflect.MakeMap(into.Type()))
		return eachEntry(node, path, func(key, value *yaml.Node) error {
			entry := reflect.New(into.Type().Elem()).Elem()
			if err := decode(value, entry, path+"."+key.Value); err != nil {
				return err
			}
			into.SetMapIndex(reflect.ValueOf(key.Value), entry)
			if err := validateSoFar(into.Interface()); err != nil {
				return fmt.Errorf("line %d: %w", key.Line, err)
			}
			return nil
		})
	case reflect.Slice:
		items := listItems(node)
		into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
		for i, item := range items {
			if err := decode(item, into.Index(i), path); err != nil {
				return err
			}
		}
		return nil
	default:
		return decodeScalar(node, into, path)
	}
}

func isFalse(node *yaml.Node) bool {
	return node.ShortTag() == "!!bool" && strings.EqualFold(node.Value, "false")
}

// listItems returns a list's items. A single value counts as a list of one.
func listItems(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return node.Content
	}
	return []*yaml.Node{node}
}

// eachEntry visits a mapping's entries. Those merged in with << come first.
func eachEntry(node *yaml.Node, path string, visit func(key, value *yaml.Node) error) error {
	node = cmp.Or(node.Alias, node)
	if node.Kind != yaml.MappingNode {
		return errorAt(node, path, "must hold settings, written as key: value")
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].ShortTag() == "!!merge" {
			for _, merged := range slices.Backward(listItems(pair[1])) {
				if err := eachEntry(merged, path, visit); err != nil {
					return err
				}
			}
		}
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].ShortTag() != "!!merge" {
			if err := visit(pair[0], pair[1]); err != nil {
				return err
			}
		}
	}
	return nil
}

func decodeField(key, value *yaml.Node, into reflect.Value, path string) error {
	var known []string
	for field, target := range into.Fields() {
		name := field.Tag.Get("yaml")
		if name == "-" {
			continue
		} else if name == key.Value {
			return decode(value, target, strings.TrimPrefix(path+"."+name, "."))
		}
		known = append(known, name)
	}
	typed := strings.ToLower(key.Value)
	nearest := slices.MinFunc(known, func(a, b string) int {
		return levenshtein.ComputeDistance(typed, a) - levenshtein.ComputeDistance(typed, b)
	})
	return errorAt(key, path, "has no key %q: the nearest is %q (of %s)", key.Value, nearest, strings.Join(known, ", "))
}

func decodeScalar(node *yaml.Node, into reflect.Value, path string) error {
	if node.Kind != yaml.ScalarNode {
		return errorAt(node, path, "must be a single value")
	}
	text, err := expand(node.Value)
	switch {
	case err != nil:
		return errorAt(node, path, "%v", err)
	case node.ShortTag() == "!!null" && strings.HasSuffix(path, ")"):
		return errorAt(node, path, `has no value: inside { }, a comma ends a value, so write it in quotes, as in "decimal(12, 2)"`)
	case node.ShortTag() == "!!null" && (!strings.HasSuffix(path, ".null") || !strings.EqualFold(text, "null")): // in input.null, the word is the value
		return errorAt(node, path, "has no value: give it one, or remove the line")
	}
	if duration, ok := into.Addr().Interface().(*time.Duration); ok {
		if *duration, err = time.ParseDuration(text); err != nil {
			return errorAt(node, path, "is %q: it must be a time with its unit, such as 30s", node.Value)
		}
		return nil
	}
	switch into.Kind() {
	case reflect.Float64:
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return errorAt(node, path, "is %q: it must be a number", node.Value)
		}
		into.SetFloat(number)
	case reflect.Int, reflect.Int64:
		number, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, into.Type().Bits())
		if err != nil {
			return errorAt(node, path, "is %q: it must be a whole number", node.Value)
		}
		into.SetInt(number)
	case reflect.Bool:
		if text == "" || (&yaml.Node{Kind: yaml.ScalarNode, Value: text}).Decode(into.Addr().Interface()) != nil {
			return errorAt(node, path, "is %q: it must be true or false", node.Value)
		}
	default:
		into.SetString(text)
	}
	return nil
}

// expand fills in ${VARIABLE}. $${ stands for a plain ${.
func expand(text string) (_ string, err error) {
	if !strings.Contains(text, "${") {
		return text, nil
	}
	text = regexp.MustCompile(`\$?\$\{[^}]*\}?`).ReplaceAllStringFunc(text, func(reference string) string {
		if strings.HasPrefix(reference, "$$") {
			return reference[1:]
		}
		name, closed := strings.CutSuffix(reference[2:], "}")
		value := os.Getenv(name)
		if !closed {
			err = errUnclosed
		} else if value == "" {
			err = fmt.Errorf("needs the environment variable %s, which is empty or not set: set it", name)
		}
		return value
	})
	return text, err
}

var errUnclosed = errors.New("has a ${ without its }: close it, or write $${ for the plain characters")

func errorAt(node *yaml.Node, path, format string, args ...any) error {
	return fmt.Errorf("line %d: %s %s", node.Line, cmp.Or(path, "the top level"), fmt.Sprintf(format, args...))
}
