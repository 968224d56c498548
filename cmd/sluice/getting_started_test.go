package main

import (
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// The guide shows these in place of the test's own folder and address.
const (
	guideFolder  = "/home/you/survey"
	guideAddress = "127.0.0.1:8080"
)

var (
	// guideBlock matches a fenced block. Its groups are the line of text before it, its language and its content.
	guideBlock = regexp.MustCompile("(?m)^(.*)\n\n```(\\w*)\n((?s:.*?))^```$")
	// guideFileName matches the end of a line such as "Save it as `june.csv`:".
	guideFileName = regexp.MustCompile("`([\\w.-]+)`:$")
	guidePrompt   = regexp.MustCompile(`(?m)^\$ `)
	// guideVarying matches what differs in each run: times and load ids.
	// Dates do not differ, because TestMain stops the clock on the day that the guide shows.
	guideVarying = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z|"load":"[0-9a-f]+"`)
)

// TestGettingStarted follows docs/getting-started.md as a reader would. It saves the csv and yaml blocks
// as files, runs the commands of the console blocks, and compares their output with what the page shows.
func TestGettingStarted(t *testing.T) {
	t.Parallel()
	page := string(must(os.ReadFile("../../docs/getting-started.md")))
	blocks := guideBlock.FindAllStringSubmatch(page, -1)
	if fences := strings.Count(page, "```"); fences != 2*len(blocks) {
		t.Fatalf("found %d blocks for %d fences: put a line of text and an empty line before each block", len(blocks), fences)
	}
	g := &guideRun{workplace: newWorkplace(t)}
	for i, block := range blocks {
		intro, language, content := block[1], block[2], block[3]
		name := guideFileName.FindStringSubmatch(intro)
		switch {
		case i == 0 && language == "sh": // the installation, which TestMain replaces
		case name != nil && (language == "csv" || language == "yaml"):
			g.write(name[1], content)
		case language == "console" && strings.HasPrefix(content, "$ "):
			for _, step := range guidePrompt.Split(content, -1)[1:] {
				line, shown, _ := strings.Cut(step, "\n")
				g.step(line, shown)
			}
		default:
			t.Fatalf("the block after %q is neither a named file nor commands, so it would not be tested", intro)
		}
	}

	if g.service == nil || !strings.Contains(page, "<http://"+guideAddress+"/>") {
		t.Fatal("the guide must start the service and link to its console")
	}
	g.service.want(http.StatusOK, "<title>sluice", "GET /", "")
}

// A guideRun is one pass through the guide.
type guideRun struct {
	workplace
	service *server // nil until the guide starts it
}

// step runs one command line, and checks its output.
func (g *guideRun) step(line, shown string) {
	var output string
	var err error
	matches := func() bool {
		if g.service != nil {
			output = strings.ReplaceAll(output, g.service.address, guideAddress)
		}
		output = strings.ReplaceAll(output, g.folder, guideFolder)
		return err == nil && guideVarying.ReplaceAllString(output, "*") == guideVarying.ReplaceAllString(shown, "*")
	}
	run := func() {
		var combined []byte
		combined, err = g.shell(line).CombinedOutput()
		output = string(combined)
	}

	if line == "sluice serve" {
		output = g.startService(line)
	} else {
		run()
	}
	// The service writes the outbox in the background, so the guide tells the reader to wait.
	deadline := time.Now().Add(time.Minute)
	for strings.HasPrefix(line, "cat outbox/") && !matches() && time.Now().Before(deadline) {
		time.Sleep(50 * time.Millisecond)
		run()
	}
	if !matches() {
		g.Fatalf("$ %s\nended with error %v, and printed:\n%s\ndocs/getting-started.md shows:\n%s", line, err, output, shown)
	}
}

// startService runs the service on a free port until the test ends. It returns the log up to the line with the address.
func (g *guideRun) startService(line string) string {
	s := &server{workplace: g.workplace, process: g.shell("exec " + line + " --listen 127.0.0.1:0 >serve.log 2>&1"), log: "serve.log"}
	check(s.process.Start())
	g.Cleanup(s.kill)
	s.awaitLog("listen=")
	started := regexp.MustCompile(`(?s)^.*?listen=(\S+).*?\n`).FindStringSubmatch(g.read(s.log))
	s.address, g.service = started[1], s
	return started[0]
}

// shell returns a command without any SLUICE_ variables, so that only the guide's sluice.yaml configures it.
func (g *guideRun) shell(line string) *exec.Cmd {
	command := exec.CommandContext(g.Context(), "sh", "-c", line)
	command.Dir = g.folder
	command.Env = slices.DeleteFunc(command.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "SLUICE_") })
	// If the guide ever omits its state folder, the default must not be the developer's own.
	command.Env = append(command.Env, "HOME="+g.folder, "XDG_DATA_HOME="+g.path("data"), "TZ=UTC", "GORACE=atexit_sleep_ms=0")
	for name, value := range g.env {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}
