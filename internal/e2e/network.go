//go:build e2e

package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// network is one control plane's /24 of loopback: Services in the lower half, processes in the upper.
type network struct {
	// claim's port names the subnet, so the kernel sees to it that no two control planes share one.
	claim  net.Listener
	prefix string
	hosts  atomic.Int32
	// servicePort stands for 443, which only a privileged user may listen on.
	servicePort string
	// egress is where the API server then asks for its connections to Services.
	egress net.Listener
}

func newNetwork(t testing.TB, egressSocket string) *network {
	t.Helper()
	claim, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	port := claim.Addr().(*net.TCPAddr).Port
	n := &network{claim: claim, prefix: fmt.Sprintf("127.%d.%d.", port>>8, port&0xff), servicePort: "443"}
	n.egress, err = net.Listen("unix", egressSocket)
	require.NoError(t, err)
	go accept(n.egress, n.tunnel)

	probe, err := net.Listen("tcp", n.controlPlaneHost()+":443")
	if err != nil {
		n.servicePort = "10443"
		return n
	}
	require.NoError(t, probe.Close())
	return n
}

func (n *network) close() {
	_ = n.egress.Close()
	_ = n.claim.Close()
}

func (n *network) serviceRange() string     { return n.prefix + "0/25" }
func (n *network) controlPlaneHost() string { return n.prefix + "254" }

// nextAddress returns one for a replica. Hosts come round again after 120, with the next port.
func (n *network) nextAddress(firstPort int32) string {
	i := n.hosts.Add(1)
	return fmt.Sprint(n.prefix, 128+i%120, ":", firstPort+i/120)
}

// egressConfig makes the API server reach Services through tunnel.
func (n *network) egressConfig() string {
	return fmt.Sprintf(`apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - name: cluster
    connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}
`, n.egress.Addr())
}

// tunnel answers a CONNECT to one of this network's Services by connecting to its servicePort.
func (n *network) tunnel(client net.Conn) {
	defer client.Close()
	request, err := http.ReadRequest(bufio.NewReader(client))
	if err != nil {
		return
	}
	ip := net.ParseIP(request.URL.Hostname()).To4()
	if ip == nil || ip.String() != fmt.Sprint(n.prefix, ip[3]) {
		return
	}
	server, err := net.Dial("tcp", net.JoinHostPort(ip.String(), n.servicePort))
	if err != nil {
		return
	}
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	splice(client, server)
}

func accept(listener net.Listener, handle func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil {
			go handle(conn)
		}
	}
}

// splice copies both ways, and closes both connections when either ends.
func splice(a, b net.Conn) {
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go pump(a, b)
	pump(b, a)
}
