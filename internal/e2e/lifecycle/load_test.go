//go:build e2e

package lifecycle

import (
	"testing"
	"time"

	"github.com/usher/usher/internal/e2e"
)

// keepBusy creates Pods until the returned function is called. As the API server's kept
// connections would hide a bad certificate, it also shakes hands with each ready replica.
func (s *site) keepBusy(t *testing.T) (finish func()) {
	writes := e2e.StartLoad(t, 2, 100*time.Millisecond, s.createPod)
	handshakes := s.startHandshakes(t)
	return func() {
		t.Helper()
		writes.Finish(t, "writes")
		handshakes.Finish(t, "rounds of handshakes")
	}
}

func (s *site) startHandshakes(t *testing.T) *e2e.Load {
	return e2e.StartLoad(t, 1, 200*time.Millisecond, func() error {
		for _, replica := range s.install.Replicas() {
			if !replica.Ready() {
				continue
			}
			if _, err := s.verify(replica); err != nil && replica.Ready() {
				return err
			}
		}
		return nil
	})
}
