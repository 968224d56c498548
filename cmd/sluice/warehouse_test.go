package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

func (w workplace) writeTree(files ...string) {
	for i := 0; i < len(files); i += 2 {
		check(os.MkdirAll(filepath.Dir(w.path(files[i])), 0o777))
		w.write(files[i], files[i+1])
	}
}

// The page's warehouse is a folder here, and its date is today.
func TestTheMigrationPagesNotice(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("kcat"); err != nil {
		t.Skip("kcat is not installed")
	}
	w, broker := newWorkplace(t), startKfake(t)
	_, section, _ := strings.Cut(string(must(os.ReadFile("../../docs/migrating.md"))), "## Announcing a partition")
	today := time.Now().UTC().Format("20060102")
	section = strings.NewReplacer("hdfs://nameservice1", w.folder, "k1:9092", broker, "20261220", today).Replace(section)
	blocks := regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(section, 2)
	w.env["TODAY"] = "real"
	w.write("sluice.yaml", blocks[0][1])
	partition := "warehouse/survey.db/lists/dt=" + today + "/type1=nps/"
	w.writeTree(partition+"000000_0", "13800000001\x01cati\n13800000002\x01web\n", partition+"000001_0", "13800000003\x01\\N\n")
	s := w.serve()
	s.awaitLog("consuming")
	announce := exec.CommandContext(t.Context(), "sh", "-ec", blocks[1][1])
	announce.Env = append(os.Environ(), "ROWS=3")
	if output, err := announce.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	s.awaitLog("msg=batch")
	w.sluice("batch", "export", "nps-"+today, "out.csv")
	w.wantIn(w.read("out.csv"), "13800000003,,"+today+",nps,")
}

func TestManyPartsNeedFewOpenFiles(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no shell to set the limit")
	}
	w := newWorkplace(t)
	w.writeTree("list/_SUCCESS", "")
	for i := range 400 {
		w.writeTree(fmt.Sprintf("list/k=%d/%06d_0", i%2, i), numbers(i, i+1))
	}
	limited := func(command *exec.Cmd) *exec.Cmd {
		command.Path, command.Args = must(exec.LookPath("sh")), append([]string{"sh", "-c", `ulimit -n 100 && exec "$@"`, "sh"}, command.Args...)
		return command
	}
	run := func(args ...string) string {
		output, _ := limited(w.command(append(args, "--country", "CN", "--json")...)).CombinedOutput()
		return string(output)
	}
	w.wantIn(run("run", "list", "--batch", "alone"), `"ok":400`)

	s := &server{workplace: w, process: limited(w.command("serve", "--country", "CN", "--listen", "none"))}
	check(s.process.Start())
	t.Cleanup(s.kill)
	w.eventually("served", func() bool { return w.command("status").Run() == nil })
	w.wantIn(run("run", "list", "--batch", "alone"), `"replayed":true`)
	w.wantIn(run("run", "list", "--batch", "served"), `"recent":400`)
	w.sluice("batch", "export", "served", "out.csv")
	w.wantIn(w.read("out.csv"), "13800000399,cati,1,")
	w.wantIn(run("dnd", "import", "list"), `"new":400`)
}
