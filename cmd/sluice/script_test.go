package main

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/rogpeppe/go-internal/testscript"

	"sluice/bench/gen"
	"sluice/cmd/internal/cli"
)

// TestMain puts this binary on the path as sluice, with a clock that stands still.
func TestMain(m *testing.M) {
	check(flag.Set("test.parallel", "4")) // the tests mostly wait. The command line is parsed later, and wins
	testscript.Main(m, map[string]func(){"kfake": kfakeMain, "sluice": func() {
		now := time.Date(2026, time.June, 30, 4, 0, 0, 0, time.UTC)
		if day := os.Getenv("TODAY"); day == "real" {
			os.Exit(cli.Main(os.Args[1:], time.Now))
		} else if day != "" {
			now = must(time.Parse(time.DateOnly, day))
		}
		os.Exit(cli.Main(os.Args[1:], func() time.Time { return now }))
	}})
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func smallJob(rows int) gen.Job {
	return gen.Job{Seed: 1, Rows: rows, DND: 100, Prefixes: 100, Contacts: 100, EarlierBatches: 1, Days: 10}
}

// TestScripts runs the transcripts in testdata. UPDATE_SCRIPTS=1 rewrites their expected output.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true, UpdateScripts: os.Getenv("UPDATE_SCRIPTS") != "",
		Setup: func(env *testscript.Env) error {
			env.Setenv("TZ", "UTC")
			env.Setenv("SLUICE_USER", "operator")
			env.Setenv("XDG_DATA_HOME", filepath.Join(env.WorkDir, "data"))
			env.Setenv("EXAMPLES", must(filepath.Abs("../../examples")))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": status, "generate": generate, "damage": damage, "sql": sqlCommand, "down": down, "nowhere": nowhere, "written": written,
			"capture": capture, "int96": int96,
		},
	})
}

// status N COMMAND... runs a command that must end with the exit status N, and without a stack trace.
func status(ts *testscript.TestScript, _ bool, args []string) {
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); !errors.As(err, &exit) || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("want exit status %s, got %v", args[0], err)
	}
	if bytes.Contains([]byte(ts.ReadFile("stderr")), []byte("goroutine ")) {
		ts.Fatalf("there is a stack trace")
	}
}

// capture NAME PATTERN sets a variable to the first match in the last command's output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	found := regexp.MustCompile(args[1]).FindString(ts.ReadFile("stdout"))
	if found == "" {
		ts.Fatalf("the output has no %s", args[1])
	}
	ts.Setenv(args[0], found)
}

// generate FILE ROWS writes a batch as Parquet.
func generate(ts *testscript.TestScript, _ bool, args []string) {
	var file bytes.Buffer
	ts.Check(smallJob(must(strconv.Atoi(args[1]))).WriteParquet(&file))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), file.Bytes(), 0o666))
}

// int96 FILE TIME writes a batch of one row, whose column served has the time as Spark stores it. It also has a list.
func int96(ts *testscript.TestScript, _ bool, args []string) {
	type row struct {
		Phone  string           `parquet:"phone"`
		Served deprecated.Int96 `parquet:"served"`
		Tries  []int32          `parquet:"tries,list"`
	}
	const julianEpoch, day = 2440588, int64(24 * time.Hour)
	nanos := must(time.Parse(time.RFC3339, args[1])).UnixNano()
	served := deprecated.Int96{uint32(nanos % day), uint32(nanos % day >> 32), uint32(julianEpoch + nanos/day)}
	ts.Check(parquet.WriteFile(ts.MkAbs(args[0]), []row{{"13800000001", served, []int32{1, 2}}}))
}

// damage cut|blot FROM TO copies a file without its second half, or with zeros in the middle.
func damage(ts *testscript.TestScript, _ bool, args []string) {
	content := []byte(ts.ReadFile(args[1]))
	if middle := len(content) / 2; args[0] == "cut" {
		content = content[:middle]
	} else {
		clear(content[middle : middle+200])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), content, 0o666))
}

// written RELEASE copies what a release has stored into the working folder.
func written(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.CopyFS(ts.MkAbs("."), os.DirFS(filepath.Join("testdata", args[0], "written"))))
}
