package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"
)

// A server is sluice serve, as a process.
type server struct {
	workplace
	process *exec.Cmd
	log     string // the file's name
	address string
}

func (w workplace) write(name, content string) {
	check(os.WriteFile(w.path(name), []byte(content), 0o666))
}

func (w workplace) read(name string) string {
	content, _ := os.ReadFile(w.path(name))
	return string(content)
}

func (w workplace) eventually(what string, reached func() bool) {
	w.Helper()
	for start := time.Now(); !reached(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > 2*time.Minute {
			w.Fatalf("never %s\n%s", what, w.read("serve.log"))
		}
	}
}

// launch does not wait for it.
func (w workplace) launch(args ...string) *server {
	s := &server{workplace: w, process: w.command(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...), log: "serve.log"}
	log := must(os.Create(w.path(s.log)))
	defer log.Close()
	s.process.Stderr = log
	check(s.process.Start())
	w.Cleanup(s.kill)
	return s
}

func (w workplace) serve(args ...string) *server {
	s := w.launch(args...)
	s.awaitLog("listen=")
	s.address = regexp.MustCompile(`listen=(\S+)`).FindStringSubmatch(w.read(s.log))[1]
	return s
}

func (s *server) kill() { _, _ = s.process.Process.Kill(), s.process.Wait() }

func (s *server) awaitLog(text string) {
	s.Helper()
	s.eventually("logged "+text, func() bool { return strings.Contains(s.read(s.log), text) })
}

// want makes a call such as "GET /healthz", with headers such as "Host: a", and checks the answer's status and a part of its body.
func (s *server) want(status int, text, call, body string, headers ...string) {
	s.Helper()
	method, path, _ := strings.Cut(call, " ")
	request := must(http.NewRequest(method, "http://"+s.address+path, strings.NewReader(body)))
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else {
			request.Header.Set(name, value)
		}
	}
	response, err := http.DefaultClient.Do(request)
	check(err)
	defer response.Body.Close()
	if answer := string(must(io.ReadAll(response.Body))); response.StatusCode != status || !strings.Contains(answer, text) {
		s.Errorf("%s %q gave %d %.1000s, want %d %s", call, headers, response.StatusCode, answer, status, text)
	}
}

// fails returns what a command says that must end with a status.
func (w workplace) fails(status int, args ...string) string {
	w.Helper()
	command := w.command(args...)
	output, _ := command.CombinedOutput()
	if command.ProcessState.ExitCode() != status {
		w.Fatalf("sluice %q ended with %v, want %d: %s", args, command.ProcessState, status, output)
	}
	return string(output)
}

func (w workplace) wantIn(got, want string) {
	if w.Helper(); !strings.Contains(got, want) {
		w.Errorf("got %s, want %s", got, want)
	}
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

// numbers is a CSV file of those from one index to before another.
func numbers(from, to int) string {
	text := []byte("phone,channel\n")
	for i := from; i < to; i++ {
		text = fmt.Appendf(text, "138%08d,%s\n", i, []string{"cati", " IVR", "web"}[i%3])
	}
	return string(text)
}
