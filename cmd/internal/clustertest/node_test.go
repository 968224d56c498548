//go:build unix

package clustertest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// A node is sluice serve, with a folder and an address that outlast its processes.
type node struct {
	*cluster
	id, roles, folder, address string
	network                    *network
	process                    *process // nil until the first start
}

type process struct {
	*exec.Cmd
	mayEnd atomic.Bool
	ended  chan struct{}
}

func (n *node) path(name string) string { return filepath.Join(n.folder, name) }
func (n *node) logPath() string         { return filepath.Join(n.artifacts, n.id+".log") }

func (n *node) log() string {
	text, _ := os.ReadFile(n.logPath()) // there is none until the first start
	return string(text)
}

// loneConfig is the configuration without its cluster section. The profile calls delivers to every sink, and the others to none.
func (n *node) loneConfig() string {
	var sinks, targets []string
	for _, s := range n.sinks {
		sinks = append(sinks, fmt.Sprintf("%s: {url: %q, rows_per_second: %d, serial_above: %d, health: false}", s.name, s.url(), s.rate, serialAbove))
		targets = append(targets, fmt.Sprintf("{sink: %s, table: calls, rows: all%s}", s.name, sized(", files: {format: csv}", "")))
	}
	return fmt.Sprintf(`state: state
http: {listen: %q}
defaults: {phone: {country: CN}}
sinks: {%s}
profiles: {probes: {}, calls: {deliver: [%s]}, month: %s}
`, n.address, strings.Join(sinks, ", "), strings.Join(targets, ", "), monthProfile)
}

func (n *node) config() string {
	timeout := ""
	if n.sessionTimeout > 0 {
		timeout = fmt.Sprint(", session_timeout: ", n.sessionTimeout)
	}
	return n.loneConfig() + fmt.Sprintf(`kafka: {brokers: ["%s"], topics: %s.in, receipts: %[2]s.receipts, rejected: %[2]s.rejected, owners: %[2]s.owners, group: %[2]s}
cluster: {name: %[2]s, store: %[3]q, node: %[4]s, advertise: "http://%[5]s", roles: [%[6]s]%[7]s}
`, strings.Join(n.network.addresses(), `", "`), n.name, n.store, n.id, n.address, n.roles, timeout)
}

func (n *node) write(name, content string) { check(os.WriteFile(n.path(name), []byte(content), 0o666)) }

func (n *node) command(args ...string) *exec.Cmd {
	command := exec.Command("sluice", args...)
	command.Dir = n.folder
	// PGOPTIONS lets a table record which node wrote each row.
	command.Env = append(os.Environ(), "SLUICE_STATE=state", "SLUICE_CONFIG=sluice.yaml", "PGOPTIONS=-c trial.node="+n.id)
	return command
}

// sluice runs a command in the node's folder, again until it succeeds: on a busy machine the leader can change at any time.
func (n *node) sluice(args ...string) (output string) {
	n.t.Helper()
	eventually(n.t, func() error {
		said, err := n.command(args...).CombinedOutput()
		output = string(said)
		if err != nil {
			return fmt.Errorf("sluice %q on %s: %w: %s", args, n.id, err, said)
		}
		return nil
	})
	return output
}

// start does not wait for the node. If the process ends unasked, the test fails.
func (n *node) start() { n.launch(false) }

func (n *node) launch(mayEnd bool) {
	n.note("starting %s", n.id)
	log := must(os.OpenFile(n.logPath(), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666))
	defer log.Close()
	p := &process{Cmd: n.command("serve", "--drain", "2s"), ended: make(chan struct{})}
	p.Stderr = log
	p.mayEnd.Store(mayEnd)
	check(p.Start())
	n.process = p
	go func() {
		defer close(p.ended)
		if err := p.Wait(); !p.mayEnd.Load() {
			n.t.Errorf("%s has ended by itself: %v", n.id, err)
		}
	}()
}

func (n *node) signal(s syscall.Signal) {
	n.note("%s gets the signal %q", n.id, s)
	if err := n.process.Process.Signal(s); !errors.Is(err, os.ErrProcessDone) {
		check(err)
	}
}

func (n *node) freeze() { n.signal(syscall.SIGSTOP) }
func (n *node) thaw()   { n.signal(syscall.SIGCONT) }

func (n *node) cutOff() {
	n.note("%s is cut off from Kafka", n.id)
	n.network.cut()
}

func (n *node) reconnect() {
	n.note("%s reaches Kafka again", n.id)
	n.network.heal()
}

func (n *node) kill() {
	n.process.mayEnd.Store(true)
	n.signal(syscall.SIGKILL)
	<-n.process.ended
}

// destroy kills the node, and deletes its state folder.
func (n *node) destroy() {
	n.kill()
	n.note("%s loses its state folder", n.id)
	check(os.RemoveAll(n.path("state")))
}

func (n *node) terminate() {
	n.t.Helper()
	n.process.mayEnd.Store(true)
	n.signal(syscall.SIGTERM)
	if status := n.exitStatus(); status != 0 {
		n.t.Fatalf("%s ended with %d after SIGTERM", n.id, status)
	}
}

func (n *node) exitStatus() int {
	n.t.Helper()
	select {
	case <-n.process.ended:
	case <-time.After(patience):
		n.t.Fatalf("%s does not end", n.id)
	}
	return n.process.ProcessState.ExitCode()
}
