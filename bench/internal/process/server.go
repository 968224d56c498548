package process

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// A Server is a program that runs until it is stopped.
type Server struct {
	command *exec.Cmd
	log     string
	ended   chan struct{}
}

// Start starts a program in a folder, and sends its messages to the file log there.
func Start(folder, program string, args ...string) (*Server, error) {
	resetPeak()
	s := &Server{exec.Command(program, args...), filepath.Join(folder, "log"), make(chan struct{})}
	log, err := os.OpenFile(s.log, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	s.command.Dir, s.command.Stderr = folder, log
	if err := s.command.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = s.command.Wait() // Err reports it
		close(s.ended)
	}()
	return s, nil
}

// Err returns nil while the program runs, and then its status and the end of its messages.
func (s *Server) Err() error {
	select {
	case <-s.ended:
		log, err := os.ReadFile(s.log)
		return errors.Join(fmt.Errorf("%s has ended with %v:\n%s", s.command.Path, s.command.ProcessState, log[max(len(log)-2000, 0):]), err)
	default:
		return nil
	}
}

// Ended returns a channel that is closed when the program has ended.
func (s *Server) Ended() <-chan struct{} { return s.ended }

// Succeeded reports whether a program that has ended had the status 0.
func (s *Server) Succeeded() bool { return s.command.ProcessState.Success() }

// Kill ends the program if it still runs, and returns its peak memory.
func (s *Server) Kill() (peak int64) {
	_ = s.command.Process.Kill()
	<-s.ended
	return peakBytes(s.command.ProcessState)
}
