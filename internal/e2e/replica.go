//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Replica is the real binary, run as the kubelet would run the Deployment's container.
type Replica struct {
	*Process
	// Name is the Pod's name.
	Name string
	// Address serves reviews; OpsAddress serves probes and metrics.
	Address, OpsAddress string
	// Root stands for the root of the container's file system.
	Root string

	install *Install
}

// StartReplica starts a replica on an address of its own, for [Install.StartService] to reach,
// and waits until it is ready. The arguments follow all others.
func (in *Install) StartReplica(t testing.TB, args ...string) *Replica {
	t.Helper()
	replica := in.LaunchReplica(t, args...)
	replica.AwaitReady(t)
	return replica
}

// LaunchReplica is [Install.StartReplica] without the wait.
func (in *Install) LaunchReplica(t testing.TB, args ...string) *Replica {
	t.Helper()
	return in.launch(t, in.cluster.network.nextAddress(18443), args)
}

func (in *Install) launch(t testing.TB, address string, extraArgs []string) *Replica {
	t.Helper()
	r := &Replica{
		Name:       fmt.Sprint(in.Name, "-", in.cluster.serial.Add(1)),
		Address:    address,
		OpsAddress: in.cluster.network.nextAddress(18080),
		install:    in,
	}
	r.Root = filepath.Join(filepath.Dir(in.Dir), r.Name)
	require.NoError(t, os.Mkdir(r.Root, 0o700))
	r.SyncVolumes(t)

	container := in.pod.Containers[0]
	var args []string
	for _, arg := range container.Args {
		args = append(args, strings.Replace(arg, "=/", "="+r.Root+"/", 1))
	}
	args = append(args, "--listen="+r.Address, "--ops-listen="+r.OpsAddress)
	if automount := in.pod.AutomountServiceAccountToken; automount == nil || *automount {
		r.RotateToken(t)
		args = append(args, "--service-account-dir="+filepath.Join(r.Root, serviceAccountDir))
	}
	env := []string{"KUBERNETES_SERVICE_HOST=" + in.cluster.network.controlPlaneHost(), "KUBERNETES_SERVICE_PORT=" + cmp.Or(in.apiPort, apiServerPort)}
	downward := map[string]string{"metadata.name": r.Name, "metadata.namespace": in.Namespace}
	for _, variable := range container.Env {
		if from := variable.ValueFrom; from != nil && from.FieldRef != nil {
			variable.Value = downward[from.FieldRef.FieldPath]
		}
		env = append(env, variable.Name+"="+variable.Value)
	}
	r.Process = spawn(t, r.Root+".log", env, in.options.Binary, slices.Concat(args, in.options.ServeArgs, extraArgs)...)

	in.mu.Lock()
	defer in.mu.Unlock()
	in.replicas = append(in.replicas, r)
	return r
}

func (r *Replica) ops(path string) (string, error) {
	request, err := http.NewRequest(http.MethodGet, "http://"+r.OpsAddress+path, nil)
	if err != nil {
		return "", err
	}
	return send(&http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}, request)
}

// Ready runs the container's readiness probe.
func (r *Replica) Ready() bool {
	_, err := r.ops("/readyz")
	return err == nil
}

// AwaitReady waits for the readiness probe to pass.
func (r *Replica) AwaitReady(t testing.TB) {
	t.Helper()
	r.await(t, r.Name+" to be ready", r.Ready)
}

// AwaitLog waits for a text to be logged.
func (r *Replica) AwaitLog(t testing.TB, text string) {
	t.Helper()
	Await(t, fmt.Sprintf("%s to log %q", r.Name, text), func() bool { return strings.Contains(r.Log(), text) })
}

// Metrics returns what a scrape gets.
func (r *Replica) Metrics(t testing.TB) string {
	t.Helper()
	text, err := r.ops("/metrics")
	require.NoError(t, err)
	return text
}

// Metric adds up the series of a metric that have all the labels, each written as in `outcome="denied"`.
func (r *Replica) Metric(t testing.TB, name string, labels ...string) float64 {
	t.Helper()
	var sum float64
	for line := range strings.Lines(r.Metrics(t)) {
		ofMetric := strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{")
		if ofMetric && !slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(line, label) }) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			require.NoError(t, err)
			sum += value
		}
	}
	return sum
}

// PeakMemory returns the most bytes that the process has had resident.
func (r *Replica) PeakMemory(t testing.TB) int64 {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.cmd.Process.Pid))
	require.NoError(t, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, err = fmt.Sscan(rest, &kibibytes)
	require.NoError(t, err)
	return kibibytes << 10
}

// CPUTime returns the processor time that the process has used, to a hundredth of a second.
func (r *Replica) CPUTime(t testing.TB) time.Duration {
	t.Helper()
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", r.cmd.Process.Pid))
	require.NoError(t, err)
	_, afterName, _ := strings.Cut(string(stat), ") ")
	var user, system time.Duration
	_, err = fmt.Sscan(strings.Join(strings.Fields(afterName)[11:13], " "), &user, &system)
	require.NoError(t, err)
	return (user + system) * 10 * time.Millisecond
}
