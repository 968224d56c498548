package api

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"sluice/cmd/internal/console"
	"sluice/stream"
	"sluice/stream/kafka"
)

// idleTimeout is how long an idle caller may keep the owner from exiting.
const idleTimeout = 10 * time.Second

// A Host is the engine and the service behind the routes.
type Host struct {
	// Engine returns the engine with the current settings.
	Engine func() *stream.Engine
	// Service is nil unless the owner is sluice serve.
	Service Service
	// Node and Peers are set in a cluster. Engine is then called only while the node leads, and Peers reaches the leader otherwise.
	Node  *stream.Node
	Peers http.RoundTripper
	// Stale means that the state is that of a cluster's node which has stopped. It answers only for a backup.
	Stale bool
}

// A Service is the part of the API that only sluice serve provides.
type Service interface {
	// ConfigPath is absolute, or empty if there is no file.
	ConfigPath() string
	Settings() stream.Settings
	// Ready reports whether the service can take a request. In a cluster, only the leader is asked for its Status, or to Admit.
	Ready() bool
	Status() Status
	// Admit returns an error while the service accepts no batches.
	Admit() error
	Metrics() http.Handler
}

// A Status is how a service is doing.
type Status struct {
	Ready bool `json:"ready"`
	// Problem says why the service is not ready.
	Problem string           `json:"problem,omitempty"`
	Listen  string           `json:"listen,omitempty"`
	Kafka   *kafka.Status    `json:"kafka,omitempty"`
	Pending []stream.Pending `json:"pending"`
	// Attention lists the inbox's inputs that are held or refused, and the parts that came too late.
	Attention []stream.Pending `json:"attention,omitempty"`
	// Held has the batches that wait for a decision, however they came.
	Held []stream.HeldBatch `json:"held,omitempty"`
	// Expected has each sender that a profile expects in the present period.
	Expected []stream.ExpectedList `json:"expected,omitempty"`
	// UnsentNotifications counts those that a webhook has not accepted yet.
	UnsentNotifications int `json:"unsent_notifications,omitempty"`
	// PendingChanges lists what the targets have not confirmed. PendingRows adds up their rows, and PendingSeconds is the age of the oldest.
	PendingChanges []stream.PendingChange `json:"pending_changes"`
	PendingRows    int                    `json:"pending_rows"`
	PendingSeconds int                    `json:"pending_seconds"`
	// AwaitsRecovery means that the state has been restored, and holds new batches.
	AwaitsRecovery bool `json:"awaits_recovery,omitempty"`
}

// A Server answers on a state folder's socket, or on the network.
type Server struct {
	http     http.Server
	listener net.Listener
	// active counts the loop that accepts connections, and each one that is open.
	active sync.WaitGroup
}

// Serve starts to answer on the socket. The caller must own the folder.
func Serve(folder string, host Host) (*Server, error) {
	listener, err := listen(folder)
	if err != nil {
		return nil, err
	}
	return start(listener, host, nil), nil
}

// start serves the routes. g is nil for the socket, whose callers may do everything that the owner may.
func start(listener net.Listener, host Host, g *gate) *Server {
	mux := http.NewServeMux()
	for pattern, route := range routes() {
		mux.Handle(pattern, handler{host, route, g, isLocal(pattern)})
	}
	if g != nil {
		console.Mount(mux)
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		sendJSON(w, http.StatusNotFound, stream.Error{Kind: stream.NotFound, Message: "there is no such route: /openapi.yaml lists them, with their methods"})
	})
	s := &Server{listener: listener}
	s.http = http.Server{
		Handler:           answerEarly(mux, g == nil), // a command on the socket may be reading a slow pipe
		ReadHeaderTimeout: idleTimeout, IdleTimeout: idleTimeout, ConnState: s.count, ConnContext: withConnection,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelInfo),
	}
	s.active.Go(func() { _ = s.http.Serve(listener) }) // its error says that Close was called
	return s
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

// Close stops accepting connections, and waits for the open ones, even idle ones: a caller whose ping
// was answered expects to be served. When ctx ends, they are closed.
func (s *Server) Close(ctx context.Context) {
	_ = s.listener.Close()
	defer context.AfterFunc(ctx, func() { _ = s.http.Close() })()
	s.active.Wait()
}

// Shutdown is [Server.Close], but does not wait for idle callers.
func (s *Server) Shutdown(ctx context.Context) {
	_ = s.http.Shutdown(ctx)
	s.Close(ctx)
}
