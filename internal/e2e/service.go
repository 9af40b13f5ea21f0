//go:build e2e

package e2e

import (
	"context"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// probePeriod is how far a [Service] may lag behind its replicas' readiness.
const probePeriod = 250 * time.Millisecond

// Service stands in for kube-proxy. It hands each new connection to the next replica that was
// ready when last probed, tries no other if that fails, and leaves open connections alone.
type Service struct {
	mu    sync.Mutex
	ready []*Replica
	turn  int
	cut   bool
}

// StartService serves the Service's cluster IP until the test ends.
func (in *Install) StartService(t testing.TB) *Service {
	t.Helper()
	listener, err := net.Listen("tcp", in.ServiceAddress)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	s := &Service{}
	go s.probe(t.Context(), in)
	go accept(listener, s.forward)
	return s
}

// AwaitEndpoints waits until new connections go to just these replicas, given oldest first.
func (s *Service) AwaitEndpoints(t testing.TB, replicas ...*Replica) {
	t.Helper()
	Await(t, "the Service's endpoints", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return slices.Equal(s.ready, replicas)
	})
}

// Cut makes new connections lead nowhere, as a wrong targetPort does, or lets them through again.
func (s *Service) Cut(cut bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cut = cut
}

func (s *Service) probe(ctx context.Context, in *Install) {
	for ; ctx.Err() == nil; time.Sleep(probePeriod) {
		ready := slices.DeleteFunc(in.Replicas(), func(r *Replica) bool { return !r.Ready() })
		s.mu.Lock()
		s.ready = ready
		s.mu.Unlock()
	}
}

func (s *Service) pick() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.ready) == 0 || s.cut {
		return ""
	}
	s.turn++
	return s.ready[s.turn%len(s.ready)].Address
}

func (s *Service) forward(client net.Conn) {
	defer client.Close()
	if address := s.pick(); address != "" {
		if server, err := net.Dial("tcp", address); err == nil {
			splice(client, server)
		}
	}
}
