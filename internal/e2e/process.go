//go:build e2e

package e2e

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
	command        string
}

// Warnings returns the warnings that kubectl printed, without their prefix.
func (r Result) Warnings() []string {
	var warnings []string
	for line := range strings.Lines(r.Stderr) {
		if warning, ok := strings.CutPrefix(line, "Warning: "); ok {
			warnings = append(warnings, strings.TrimSpace(warning))
		}
	}
	return warnings
}

func (r Result) must(t testing.TB) string {
	t.Helper()
	require.Zero(t, r.ExitCode, "%s\n%s%s", r.command, r.Stdout, r.Stderr)
	return r.Stdout
}

func run(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &stdout, &stderr, dieWithParent()
	var exit *exec.ExitError
	if err := cmd.Run(); !errors.As(err, &exit) {
		require.NoError(t, err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode(), cmd.String()}
}

func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

// Process is a program that runs in the background, and no longer than the tests.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

// spawn starts a program with no environment but env, so that no proxy setting reaches it.
func spawn(t testing.TB, logPath string, env []string, name string, args ...string) *Process {
	t.Helper()
	log, err := os.Create(logPath)
	require.NoError(t, err)
	defer log.Close()
	cmd := exec.Command(name, args...)
	cmd.Env = append([]string{}, env...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, dieWithParent()
	require.NoError(t, cmd.Start())
	p := &Process{cmd: cmd, logPath: logPath, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	return p
}

// Log returns all that the process has printed.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.logPath)
	return string(text)
}

func (p *Process) logTail() string {
	lines := strings.SplitAfter(p.Log(), "\n")
	return strings.Join(lines[max(0, len(lines)-40):], "")
}

// Signal sends a signal, if the process still runs.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill ends the process as kill -9 does.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Stop sends SIGTERM and requires a clean exit.
func (p *Process) Stop(t testing.TB) {
	t.Helper()
	p.Signal(syscall.SIGTERM)
	p.Wait(t)
}

// Wait requires a clean exit.
func (p *Process) Wait(t testing.TB) {
	t.Helper()
	Await(t, p.cmd.Path+" to exit", p.Exited)
	require.Zero(t, p.cmd.ProcessState.ExitCode(), p.logTail())
}

// await is [Await], but gives up as soon as the process is gone.
func (p *Process) await(t testing.TB, what string, done func() bool) {
	t.Helper()
	Await(t, what, func() bool {
		require.False(t, p.Exited(), "%s exited:\n%s", p.cmd.Path, p.logTail())
		return done()
	})
}
