package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"

	"sluice/rules"
	"sluice/stream"
)

type profile struct {
	Phone       rules.Phone              `yaml:"phone"`
	Region      rules.Region             `yaml:"region"`
	Cooldowns   []rules.Cooldown         `yaml:"cooldown"`
	Warn        []string                 `yaml:"warn"`
	Rules       []rules.Rule             `yaml:"rules"`
	Sample      *rules.Sample            `yaml:"sample"`
	Input       stream.Input             `yaml:"input"`
	Rename      map[string]string        `yaml:"rename"`
	Senders     map[string]stream.Sender `yaml:"senders"`
	Deliver     []stream.Target          `yaml:"deliver"`
	Report      rules.Report             `yaml:"report"`
	HoldAbove   holdAbove                `yaml:"hold_above"`
	Outcomes    outcomes                 `yaml:"outcomes"`
	Person      person                   `yaml:"person"`
	Split       rules.Split              `yaml:"split"`
	InvalidDays *invalidDays             `yaml:"invalid_days"`
	Expect      *stream.Expect           `yaml:"expect"`
}

// These types let decode tell their keys from others.
type (
	holdAbove   struct{ share *float64 }
	outcomes    map[string]string
	person      string
	invalidDays int
)

// validatePart checks a setting that depends on no other, while its line is still known.
func validatePart(part any, path string) error {
	inProfile := func(p rules.Profile) error {
		p.Cooldowns = []rules.Cooldown{rules.DefaultCooldown()}
		if err := p.Validate(); !errors.Is(err, rules.ErrNoCountry) {
			return err
		}
		return nil
	}
	switch p := part.(type) {
	case *rules.Rule:
		if err := p.Validate(); err != nil {
			return fmt.Errorf("rule %s: %w", cmp.Or(p.Tag, "without a tag"), err)
		}
	case *rules.Metric:
		if err := p.Validate(); err != nil {
			return fmt.Errorf("metric %s: %w", cmp.Or(p.Name, "without a name"), err)
		}
	case *rules.Sample:
		return p.Validate()
	case *rules.Period:
		return p.Check(path)
	case *rules.Split:
		return p.Validate()
	case *stream.Expect:
		return p.Validate()
	case *stream.Webhook:
		return p.Validate()
	case *outcomes:
		return stream.CheckOutcomes(*p)
	case *person:
		return inProfile(rules.Profile{Person: string(*p), Phone: rules.Phone{Column: rules.PhoneColumn}}) // the phone's column is not known yet
	case *invalidDays:
		return inProfile(rules.Profile{InvalidDays: (*int)(p)})
	}
	return nil
}

// validateSoFar checks a map after each entry, so that an error has the line of that entry.
func validateSoFar(entries any) error {
	switch m := entries.(type) {
	case outcomes:
		return stream.CheckOutcomes(m)
	case rules.Split:
		for _, share := range m {
			if share != 0 { // or else a later entry may bring the first share
				return m.Validate()
			}
		}
	}
	return nil
}

func resolveLookups(folder string, all []rules.Rule) {
	for _, r := range all {
		if r.Lookup != nil {
			r.Lookup.File = resolve(folder, r.Lookup.File)
		}
	}
}

func (doc *document) parseProfile(name, folder string) (stream.Profile, error) {
	p, own := profile{Cooldowns: []rules.Cooldown{rules.DefaultCooldown()}}, doc.Profiles[name]
	senders := maps.Clone(doc.Senders)
	for _, section := range []struct {
		node *yaml.Node
		path string
	}{{&doc.Defaults, "defaults"}, {&own, "profiles." + name}} {
		inherited := stream.Sender{Rename: p.Rename}
		p.Senders = nil
		if err := decodeSection(section.node, &p, section.path); err != nil {
			return stream.Profile{}, err
		}
		p.Rename = stream.Sender{Rename: p.Rename}.Over(inherited).Rename
		for name, sender := range p.Senders {
			if senders == nil {
				senders = map[string]stream.Sender{}
			}
			resolveLookups(folder, sender.Rules)
			senders[name] = sender.Over(senders[name])
		}
	}
	p.Region.Table = resolve(folder, p.Region.Table)
	resolveLookups(folder, p.Rules)
	if p.Sample != nil {
		p.Sample.Quotas.File = resolve(folder, p.Sample.Quotas.File)
	}
	for i, t := range p.Deliver {
		for column, codes := range cmp.Or(t.Shape, &stream.Shape{}).Decode {
			if codes.File != "" { // absolute, as the batch stores it for deliveries from any folder
				codes.File = resolveFully(folder, codes.File)
				t.Shape.Decode[column] = codes
			}
		}
		p.Deliver[i].Table, p.Deliver[i].Topic = t.Table+t.Topic, ""
		if t.Table != "" && t.Topic != "" {
			return stream.Profile{}, fmt.Errorf("profile %s: a target has both table and topic: leave one out", name)
		}
	}
	return stream.Profile{
		Profile: rules.Profile{
			Phone: p.Phone, Region: p.Region, Cooldowns: p.Cooldowns, Warn: p.Warn, Rules: p.Rules, Sample: p.Sample, Report: p.Report,
			Person: string(p.Person), Split: p.Split, InvalidDays: (*int)(p.InvalidDays),
		},
		Input: p.Input, Rename: p.Rename, Senders: senders, Deliver: p.Deliver, HoldAbove: p.HoldAbove.share, Outcomes: p.Outcomes, Expect: p.Expect,
	}, nil
}

// decodeProfilePart decodes the profile keys that have a short form or special inheritance. done is false for all other values.
func decodeProfilePart(node *yaml.Node, into any, path string) (done bool, err error) {
	scalar := node.Kind == yaml.ScalarNode
	switch target := into.(type) {
	case *[]rules.Cooldown:
		return true, decodeCooldowns(node, target, path)
	case *[]rules.Rule:
		return true, decodeRules(node, target, path)
	case *rules.Region, **rules.Sample, *person, *rules.Split, **stream.Expect:
		if isFalse(node) { // which removes an inherited one
			reflect.ValueOf(into).Elem().SetZero()
			return true, nil
		}
	case *holdAbove:
		target.share = nil
		if isFalse(node) {
			return true, nil
		}
		return true, decodeInto(node, &target.share, path)
	case *rules.Length:
		if scalar {
			err := decodeInto(node, &target.Min, path)
			target.Max = target.Min
			return true, err
		}
	case *rules.Lookup:
		if scalar {
			return true, decodeInto(node, &target.File, path)
		}
	case *stream.Codes:
		if scalar {
			return true, decodeInto(node, &target.File, path)
		}
		return true, decodeInto(node, &target.Texts, path)
	case *stream.Mask:
		target.Hash = node.Value == "hash"
		if node.Value == "ends" {
			*target = stream.UsualMask()
		} else if scalar && !target.Hash {
			return true, errorAt(node, path, "is %q: it must be ends, hash, or such as {first: 1, last: 0}", node.Value)
		}
		return scalar, nil
	case *rules.QuotaSource:
		if scalar {
			return true, decodeInto(node, &target.File, path)
		}
		return true, decodeInto(node, &target.Sizes, path)
	}
	return false, nil
}

// decodeCooldowns decodes cooldown. A single cool-down changes fields of the inherited one. A list replaces what is inherited.
func decodeCooldowns(node *yaml.Node, into *[]rules.Cooldown, path string) error {
	base := rules.DefaultCooldown()
	if node.Kind != yaml.SequenceNode && len(*into) == 1 {
		base = (*into)[0]
	}
	*into = nil
	for _, item := range listItems(node) {
		cooldown := base
		if err := decodeInto(item, &cooldown, path); err != nil {
			return err
		}
		*into = append(*into, cooldown)
	}
	return nil
}

// decodeRules adds to the inherited rules, because silently dropping one would release rows. It replaces inherited rules with the same tag.
func decodeRules(node *yaml.Node, into *[]rules.Rule, path string) error {
	if isFalse(node) {
		*into = nil
		return nil
	}
	own := make([]rules.Rule, len(listItems(node)))
	for i, item := range listItems(node) {
		if err := decodeInto(spellOutUnique(item), &own[i], path); err != nil {
			return err
		}
	}
	*into = rules.OverRules(own, *into)
	return nil
}

// spellOutUnique expands unique: [a, b] to columns: [a, b], unique: true.
func spellOutUnique(rule *yaml.Node) *yaml.Node {
	for at := 0; rule.Kind == yaml.MappingNode && at < len(rule.Content); at += 2 {
		if key, value := rule.Content[at], rule.Content[at+1]; key.Value == "unique" && (value.Kind == yaml.SequenceNode || value.ShortTag() == "!!str") {
			spelt := *rule
			spelt.Content = slices.Concat(rule.Content[:at+1], []*yaml.Node{{Kind: yaml.ScalarNode, Value: "true"}, {Kind: yaml.ScalarNode, Value: "columns"}}, rule.Content[at+1:])
			return &spelt
		}
	}
	return rule
}
