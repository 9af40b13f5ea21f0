package command

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/kube/review"
)

// liveServer is a serve command in this process. It collects its own output.
type liveServer struct {
	mu     sync.Mutex
	output strings.Builder
	stop   func() int
}

func (s *liveServer) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output.Write(text)
}

// await returns the pattern's first group, once the output has a match.
func (s *liveServer) await(t *testing.T, pattern string) string {
	t.Helper()
	var match []string
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		s.mu.Lock()
		defer s.mu.Unlock()
		match = regexp.MustCompile(pattern).FindStringSubmatch(s.output.String())
		assert.NotNil(c, match, "%s is not in:\n%s", pattern, s.output.String())
	}, time.Minute, 10*time.Millisecond)
	return match[1]
}

func startServe(t *testing.T, args ...string) *liveServer {
	t.Helper()
	s := &liveServer{}
	ctx, cancel := context.WithCancel(context.Background())
	code := make(chan int)
	args = append([]string{"serve", "--listen=127.0.0.1:0", "--ops-listen=127.0.0.1:0"}, args...)
	go func() {
		code <- Run(ctx, Program{Name: "usher", Namespace: "usher-system"}, args, Streams{Out: s, Err: s})
	}()
	s.stop = sync.OnceValue(func() int { cancel(); return <-code })
	t.Cleanup(func() { s.stop() })
	return s
}

func TestServePrintsACurlLineThatReturnsAPatch(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("needs curl")
	}
	for name, args := range map[string][]string{
		"with no flags":           nil,
		"with a folder to create": {"--cert-dir", filepath.Join(t.TempDir(), "it's new")},
	} {
		t.Run(name, func(t *testing.T) {
			s := startServe(t, args...)
			line := s.await(t, `(?m)^(curl .*)$`)
			curl := exec.Command("sh", "-c", line)
			curl.Dir = t.TempDir()
			output, err := curl.CombinedOutput()
			require.NoError(t, err, string(output))

			var sent struct {
				Request struct {
					Object jsontext.Value `json:"object"`
				} `json:"request"`
			}
			require.NoError(t, json.Unmarshal([]byte(s.await(t, `-d '(.*)'`)), &sent))
			var reply review.Reply
			require.NoError(t, json.Unmarshal(output, &reply))
			patch, err := jsonpatch.DecodePatch(reply.Response.Patch)
			require.NoError(t, err)
			patched, err := patch.Apply(sent.Request.Object)
			require.NoError(t, err)
			assert.Contains(t, string(patched), `"limits":{"memory":"256Mi"}`)

			assert.Zero(t, s.stop())
			if args == nil {
				assert.NoFileExists(t, s.await(t, `--cacert '(.*?)'`))
			}
		})
	}
}

func selfSignedClient(t *testing.T) (certificate tls.Certificate, file string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	template.Subject.CommonName = "client"
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	file = filepath.Join(t.TempDir(), "client.crt")
	asOnWindows := "\uFEFF" + strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), "\n", "\r\n")
	require.NoError(t, os.WriteFile(file, []byte(asOnWindows), 0o600))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, file
}

func TestServeWithClientCARefusesOtherCallers(t *testing.T) {
	known, caFile := selfSignedClient(t)
	stranger, _ := selfSignedClient(t)
	dir := t.TempDir()
	s := startServe(t, "--client-ca", caFile, "--cert-dir", dir, "--log-format=json")
	address := s.await(t, `"listen":"(.*?)"`)
	ca, err := os.ReadFile(filepath.Join(dir, "ca.crt"))
	require.NoError(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)

	call := func(certificates ...tls.Certificate) error {
		client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: certificates}}}
		response, err := client.Get("https://" + address)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	require.NoError(t, call(known))
	require.Error(t, call())
	require.Error(t, call(stranger))
}

func TestServeLogsPolicyWarningsOnReload(t *testing.T) {
	const header = "apiVersion: usher.internal/v1\nkind: Policy\nrules:\n"
	path := filepath.Join(t.TempDir(), "policy.yaml")
	require.NoError(t, os.WriteFile(path, []byte(header+"- {name: first, match: {kinds: [Pod]}, deny: never}\n"), 0o600))
	s := startServe(t, "--policy", path)
	s.await(t, `msg=(serving)`)
	require.NoError(t, os.WriteFile(path, []byte(header+"- {name: no-exec, match: {kinds: [Pod/exec]}, deny: never}\n"), 0o600))
	assert.Contains(t, s.await(t, `(?s)policy warning(.*)policy reloaded`), "attach")
}

func TestServeNamesBadInput(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	halfFilled := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(halfFilled, "tls.crt"), []byte("junk"), 0o600))
	for want, args := range map[string][]string{
		"works only in a cluster":          {"--manage"},
		"no effect without --manage":       {"--cert-lifetime=1h"},
		"--cert-lifetime must be at least": {"--manage", "--cert-lifetime=1s"},
		"--ca-lifetime must be at least":   {"--manage", "--ca-lifetime=1h"},
		"write HOST:PORT":                  {"--listen=8443"},
		"use text or json":                 {"--log-format=xml"},
		"-log-level":                       {"--log-level=loud"},
		"such as 128Mi":                    {"--cache-limit=64MB"},
		"cannot be negative":               {"--shutdown-delay=-1s"},
		"holds no PEM certificate":         {"--client-ca", filepath.Join(halfFilled, "tls.crt")},
		"tls.key":                          {"--cert-dir", halfFilled},
		"reading the policy":               {"--policy", filepath.Join(halfFilled, "absent")},
	} {
		var stderr strings.Builder
		code := Run(t.Context(), Program{Name: "usher"}, append([]string{"serve"}, args...), Streams{Out: io.Discard, Err: &stderr})
		assert.Equal(t, exitBadInput, code, args)
		assert.Contains(t, stderr.String(), want)
	}
}

func TestServeOutsideAClusterRefusesAPolicyThatLooksUp(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	const header = "{apiVersion: usher.internal/v1, kind: Policy, rules: "
	path := filepath.Join(t.TempDir(), "policy.yaml")
	require.NoError(t, os.WriteFile(path, []byte(header+"[]}"), 0o600))
	running := startServe(t, "--policy", path)
	running.await(t, `msg=(serving)`)
	require.NoError(t, os.WriteFile(path, []byte(header+"[{name: r, match: {kinds: [Pod]}, require: [{path: $namespace.metadata.labels.team, present: true}]}]}"), 0o600))
	running.await(t, `(policy not reloaded).*Namespace objects are looked up in the cluster`)

	_, stderr := runInstaller(t, exitBadInput, "serve", "--policy", path)
	assert.Contains(t, stderr, "Namespace objects are looked up in the cluster: that works only in a Pod")
	assert.Contains(t, stderr, "`usher check --objects`")
}
