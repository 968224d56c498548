package input

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"sluice/rules"
	"sluice/stream/internal/blob"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
)

// A Sender says how one sender's files are read and checked, where that differs from the profile.
type Sender struct {
	Input formats.Input `json:"input,omitzero" yaml:"input"`
	// Rename maps old column names to new ones. A file need not have those columns.
	Rename map[string]string `json:"rename,omitempty" yaml:"rename"`
	// Rules are added to the profile's, and replace those with the same tag.
	Rules []rules.Rule `json:"rules,omitempty" yaml:"rules"`
}

// Over returns s, with the settings of base where s has none.
func (s Sender) Over(base Sender) Sender {
	rename, own := maps.Clone(s.Rename), slices.Collect(maps.Keys(s.Rename))
	for old, name := range base.Rename {
		if rename == nil {
			rename = map[string]string{}
		}
		if !column.HasName(own, old) {
			rename[old] = name
		}
	}
	return Sender{s.Input.Over(base.Input), rename, rules.OverRules(s.Rules, base.Rules)}
}

// ValidateSender reports the first setting that is wrong.
func ValidateSender(s Sender) error {
	return cmp.Or(s.Input.Validate(), formats.Rename(s.Rename).Validate())
}

// ForFile returns how a file that the configuration names is read: by the longest key of files that path ends in.
func ForFile(files map[string]formats.Input, path string) (s Sender) {
	longest := 0
	for key, own := range files {
		key = blob.Join(key)
		if len(key) > longest && (path == key || strings.HasSuffix(path, string(filepath.Separator)+key)) {
			longest, s.Input = len(key), own
		}
	}
	return s
}

// BlameConfig turns an error about a file that the configuration names into a usage error, so that the batch is not blamed.
func BlameConfig(ctx context.Context, what, path string, err error) error {
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	message := fmt.Sprintf("%s cannot be used: %v", strings.TrimSpace(what+" "+path), err)
	if strings.Contains(err.Error(), "--") {
		message += fmt.Sprintf(". For this file, such settings go in the configuration, as in files: {%s: {encoding: gb18030, sheet: Sheet1}}", filepath.Base(path))
	}
	return fault.Usagef("%s", message)
}
