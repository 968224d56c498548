package folder

import (
	"context"
	"errors"
	"slices"
	"strings"
	"syscall"

	"sluice/sinks/internal/target"
)

// Scheme starts a URL, and the folder's path follows it.
const Scheme = "file:"

// Dialect implements [target.Dialect].
type Dialect struct {
	// Fault is called before and after each change on disk, so that a test can inject a failure. It may be nil.
	Fault func(context.Context) error
}

// Traits implements [target.Dialect].
func (Dialect) Traits() target.Traits { return target.Traits{Name: "a folder", Embedded: true} }

// Identify implements [target.Dialect].
func (Dialect) Identify(url string) (string, error) {
	if url == Scheme {
		return "", errors.New("it names no folder: write it as file:FOLDER")
	}
	return url, nil
}

// Connect implements [target.Dialect].
func (d Dialect) Connect(_ context.Context, url string, _ target.Session) (target.Conn, error) {
	return &conn{root: strings.TrimPrefix(url, Scheme), fault: d.Fault}, nil
}

// Classify treats a full disk and an unreachable network folder as transient.
func (Dialect) Classify(err error) target.Class {
	passing := []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EIO, syscall.ESTALE, syscall.ETIMEDOUT, syscall.EHOSTDOWN, syscall.EMFILE, syscall.EEXIST, syscall.ENOTEMPTY}
	if code, _ := errors.AsType[syscall.Errno](err); slices.Contains(passing, code) {
		return target.Transient
	}
	return target.Fatal
}

// Spell checks a table's name, which becomes the name of a subfolder.
func (Dialect) Spell(name string) (string, error) {
	if name == "" || len(name) > 200 || strings.ContainsAny(name, `/\:*?"<>|`) || strings.ContainsAny(name[:1], "._") {
		return "", errors.New(`its table is the name of a subfolder, so it cannot start with . or _, nor have any of /\:*?"<>|`)
	}
	return name, nil
}

// Declare implements [target.Dialect].
func (Dialect) Declare(target.Type) string { return "a file's column" }

// Literal implements [target.Dialect].
func (Dialect) Literal(text string) string { return text }

// Grants returns a comment, since there is no SQL.
func (Dialect) Grants(_ string, table, _, _ target.Name, _ target.Layout) []string {
	return []string{"-- Create the subfolder " + table.Table + ", and let sluice's user write in it"}
}
