package service

import (
	"context"
	"net"

	"sluice/cmd/internal/api"
	"sluice/state"
	"sluice/stream"
)

func usage(message string) error { return &stream.Error{Kind: stream.Usage, Message: message} }

// startNode joins the cluster in the background. The service answers meanwhile, and is ready once it knows a leader.
func (s *Service) startNode(ctx context.Context, store *state.Store) (err error) {
	c := s.options.Config
	if c.HTTP.Listen == api.NoListen {
		return usage("a cluster's nodes reach each other through their API: give http.listen an address")
	}
	if s.listener, err = c.HTTP.Open(); err != nil {
		return err
	}
	if c.Cluster.Advertise == "" {
		if s.listener.Addr().(*net.TCPAddr).IP.IsUnspecified() {
			return usage("http.listen names no host, so the other nodes would not know where this one is: set cluster.advertise")
		}
		c.Cluster.Advertise = c.HTTP.Scheme() + "://" + s.listener.Addr().String()
	}
	s.peers = c.HTTP.Peers()
	s.node, err = stream.NewNode(ctx, store, stream.NodeOptions{
		Cluster: c.Cluster, Kafka: c.Kafka.Cluster(), Settings: c.Settings, Now: s.options.Now, Transport: s.peers, Serve: s.lead,
	})
	if err != nil {
		return err
	}
	member, leave := context.WithCancel(context.Background())
	s.leave = leave
	s.member.Go(func() {
		if err := s.node.Run(member); err != nil {
			s.fail(err)
		}
	})
	return nil
}

// lead starts the work of one term.
func (s *Service) lead(term context.Context, engine *stream.Engine, fail func(error)) (stop func(), _ error) {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	engine.Observe(s.observe)
	engine, err := engine.With(s.node.Settings()) // in case a reload has just ended
	if err != nil {
		return nil, err
	}
	takeOver := s.options.TakeOver && s.node.Status().LeaderChanges == 0 // the flag was meant for now, and not for a term weeks later
	w, err := newWork(term, engine, s.options.Config, takeOver, fail)
	if err != nil {
		return nil, err
	}
	if err := w.start(term); err != nil {
		w.stop()
		return nil, err
	}
	s.work.Store(w)
	return w.stop, nil
}

// withWork calls use with the service's work, unless this is a node that does not lead.
func (s *Service) withWork(use func(*work)) {
	if s.node == nil {
		use(s.work.Load())
	} else if release, leads := s.node.HoldTerm(); leads {
		defer release()
		use(s.work.Load())
	}
}
