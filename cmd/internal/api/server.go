package api

import (
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"sluice/stream"
)

// patience is how long a caller that sends nothing may keep the owner from leaving.
const patience = 10 * time.Second

// A Server answers on a state folder's socket.
type Server struct {
	http     http.Server
	listener net.Listener
	// active counts the loop that accepts connections, and each one that is open.
	active sync.WaitGroup
}

// Serve starts to answer. The caller must own the folder.
func Serve(folder string, engine *stream.Engine) (*Server, error) {
	listener, err := listen(folder)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	for pattern, route := range routes() {
		mux.Handle(pattern, handler{engine, route})
	}
	s := &Server{listener: listener}
	s.http = http.Server{Handler: mux, ReadHeaderTimeout: patience, IdleTimeout: patience, ConnState: s.count}
	s.active.Go(func() { _ = s.http.Serve(listener) }) // its error says that Close was called
	return s, nil
}

func (s *Server) count(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.active.Add(1)
	case http.StateClosed:
		s.active.Done()
	default:
	}
}

// Close takes no more callers, and waits for those that are connected, idle or
// not: one whose ping was answered counts on being served. Once ctx ends, they are cut off.
func (s *Server) Close(ctx context.Context) {
	_ = s.listener.Close()
	defer context.AfterFunc(ctx, func() { _ = s.http.Close() })()
	s.active.Wait()
}

type handler struct {
	engine *stream.Engine
	route  route
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := call{Request: r, query: r.URL.Query(), download: &download{response: w}}
	var answer any
	var err error
	if c.engine, err = h.engineFor(r); err == nil {
		answer, err = h.route(c)
	}
	switch {
	case err != nil && c.download.started:
		// The status has been sent, so only a broken connection can say that the file is not whole.
		slog.Warn("an export was cut short", "error", err)
		panic(http.ErrAbortHandler)
	case err != nil:
		problem := stream.Classify(err)
		sendJSON(w, statusOf(problem.Kind), problem)
	case answer != nil:
		sendJSON(w, http.StatusOK, answer)
	}
}

func (h handler) engineFor(r *http.Request) (*stream.Engine, error) {
	header := r.Header.Get(settingsHeader)
	if header == "" {
		return h.engine, nil
	}
	var settings stream.Settings
	text, err := url.QueryUnescape(header)
	if err == nil {
		err = decodeStrictly(strings.NewReader(text), &settings)
	}
	if err != nil {
		return nil, badRequest("the sluice that owns the state folder cannot read these settings (%v): use the same version for both", err)
	}
	return h.engine.With(settings)
}

func statusOf(kind stream.Kind) int {
	switch kind {
	case stream.Usage:
		return http.StatusBadRequest
	case stream.NotFound:
		return http.StatusNotFound
	case stream.Refused:
		return http.StatusUnprocessableEntity
	default:
		return http.StatusInternalServerError
	}
}

func sendJSON(w http.ResponseWriter, status int, answer any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer) // the caller has gone, and there is nobody to tell
}

// A download is a file as the body of a response.
type download struct {
	response http.ResponseWriter
	started  bool
}

func (d *download) Write(p []byte) (int, error) {
	if !d.started {
		d.started = true
		d.response.Header().Set("Content-Type", "application/octet-stream")
	}
	return d.response.Write(p)
}
