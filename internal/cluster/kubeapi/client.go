// Package kubeapi is the little of a Kubernetes client that a Pod needs: to read
// and write objects by name, and to list and watch them.
package kubeapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	// ServiceAccountDir is where the kubelet puts a Pod's credentials.
	ServiceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

	requestTimeout = 10 * time.Second
	// maxReply is well over the 1.5 MiB that etcd stores for one object.
	maxReply    = 8 << 20
	mostReading = 2
)

// Config says how to reach the API server.
type Config struct {
	// Host and Port are those of KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT.
	Host, Port string
	// Dir holds the files token, ca.crt and namespace.
	Dir string
	// Agent is the user agent and the field manager.
	Agent string
}

// A Client calls the API server as a ServiceAccount. It reads the token and the
// CA again for each call, as both rotate. Goroutines can share it.
type Client struct {
	// Namespace is the Pod's own.
	Namespace string

	config Config
	// kubectl, if set, makes the calls in the ServiceAccount's place.
	kubectl *Kubectl
	// given, if set, makes them with no credentials.
	given *http.Client

	// reading bounds the objects that [Client.Read] has in memory.
	reading chan struct{}

	mutex sync.Mutex
	ca    []byte
	http  *http.Client
}

// New checks that the credentials are there. It makes no call.
func New(config Config) (*Client, error) {
	if config.Host == "" || config.Port == "" {
		return nil, errors.New("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not set, as they are in a Pod")
	}
	c := &Client{config: config, reading: make(chan struct{}, mostReading)}
	namespace, err := c.read("namespace")
	if err != nil {
		return nil, err
	}
	c.Namespace = string(namespace)
	_, _, err = c.credentials()
	return c, err
}

// Over returns a client whose calls go to a transport, with no credentials.
func Over(transport http.RoundTripper, namespace, agent string) *Client {
	return &Client{Namespace: namespace, config: Config{Agent: agent}, given: &http.Client{Transport: transport}, reading: make(chan struct{}, mostReading)}
}

// InPod is [New], for the API server that a Pod's variables name.
func InPod(dir, agent string) (*Client, error) {
	return New(Config{Host: os.Getenv("KUBERNETES_SERVICE_HOST"), Port: os.Getenv("KUBERNETES_SERVICE_PORT"), Dir: dir, Agent: agent})
}

// Agent is the name under which the client's writes are in managedFields.
func (c *Client) Agent() string { return c.config.Agent }

// Get reads an object.
func (c *Client) Get(ctx context.Context, object Ref, into any) error {
	return c.do(ctx, http.MethodGet, object, writing{}, nil, into)
}

// Read gets an object for a review, of which there can be many at once. Only a few replies are read
// at a time, so use must keep no more of the text than it needs.
func (c *Client) Read(ctx context.Context, object Ref, use func(text []byte) error) error {
	path, err := object.path()
	if err != nil {
		return err
	}
	return c.stream(ctx, request{method: http.MethodGet, path: path, about: object.String()}, requestTimeout, func(body io.Reader) error {
		select {
		case c.reading <- struct{}{}:
			defer func() { <-c.reading }()
		case <-ctx.Done():
			return ctx.Err()
		}
		text, err := io.ReadAll(io.LimitReader(body, maxReply))
		if err != nil {
			return err
		}
		return use(text)
	})
}

// Create makes an object by server-side apply, the one way that RBAC can limit
// to a name. If the object exists with other values, that is a conflict.
func (c *Client) Create(ctx context.Context, object Ref, body, into any) error {
	return c.do(ctx, http.MethodPatch, object, writing{contentType: applyPatch}, body, into)
}

// Apply makes an object or replaces what this client has set in it.
func (c *Client) Apply(ctx context.Context, object Ref, body any) error {
	return c.do(ctx, http.MethodPatch, object, writing{applyPatch, "&force=true"}, body, nil)
}

// TryCreate reports what Create would, and changes nothing.
func (c *Client) TryCreate(ctx context.Context, object Ref, body any) error {
	return c.do(ctx, http.MethodPatch, object, writing{applyPatch, dryRun}, body, nil)
}

// Patch sends a merge patch. With metadata.resourceVersion in it, it is a compare-and-swap.
func (c *Client) Patch(ctx context.Context, object Ref, patch, into any) error {
	return c.do(ctx, http.MethodPatch, object, writing{contentType: mergePatch}, patch, into)
}

// TryPatch reports what Patch would, and changes nothing.
func (c *Client) TryPatch(ctx context.Context, object Ref, patch, into any) error {
	return c.do(ctx, http.MethodPatch, object, writing{mergePatch, dryRun}, patch, into)
}

// Delete deletes an object, if it is there.
func (c *Client) Delete(ctx context.Context, object Ref) error {
	if err := c.do(ctx, http.MethodDelete, object, writing{}, nil, nil); !IsNotFound(err) {
		return err
	}
	return nil
}

const (
	mergePatch = "application/merge-patch+json"
	applyPatch = "application/apply-patch+yaml"
	dryRun     = "&dryRun=All"
)

// writing is how a body is to be taken.
type writing struct{ contentType, query string }

func (c *Client) do(ctx context.Context, method string, object Ref, how writing, body, into any) error {
	path, err := object.path()
	if err != nil {
		return err
	}
	r := request{method: method, path: path, about: object.String(), contentType: how.contentType}
	if how == (writing{mergePatch, dryRun}) {
		r.tried = &object
	}
	r.mayHoldKeys = object.Kind == "Secret" && method != http.MethodGet
	if body != nil {
		r.path += "?fieldManager=" + url.QueryEscape(c.config.Agent) + how.query
		if r.body, err = json.Marshal(body, json.OmitZeroStructFields(true)); err != nil {
			return err
		}
	}
	return c.exchange(ctx, r, into)
}

// A request is one call. Errors name it by its method and by what it is about.
type request struct {
	method, path, about string
	contentType, accept string
	body                []byte
	mayHoldKeys         bool
	// tried is the object of a dry run of a merge patch.
	tried *Ref
}

// exchange makes a call whose reply is a single value.
func (c *Client) exchange(ctx context.Context, r request, into any) error {
	return c.stream(ctx, r, requestTimeout, func(body io.Reader) error {
		reply, err := io.ReadAll(io.LimitReader(body, maxReply))
		if err != nil || into == nil {
			return err
		}
		return json.Unmarshal(reply, into, lenient())
	})
}

// stream makes a call, and hands the body of a successful reply to read.
func (c *Client) stream(ctx context.Context, r request, timeout time.Duration, read func(io.Reader) error) error {
	if c.kubectl != nil {
		return c.kubectl.stream(ctx, r, read)
	}
	client, token, err := c.credentials()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	call, err := http.NewRequestWithContext(ctx, r.method, "https://"+net.JoinHostPort(c.config.Host, c.config.Port)+r.path, bytes.NewReader(r.body))
	if err != nil {
		return err
	}
	call.Header.Set("Authorization", "Bearer "+token)
	call.Header.Set("User-Agent", c.config.Agent)
	call.Header.Set("Accept", cmp.Or(r.accept, "application/json"))
	if r.body != nil {
		call.Header.Set("Content-Type", r.contentType)
	}
	defer func() {
		// What silenced one connection has likely silenced the idle ones too.
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			client.CloseIdleConnections()
		}
	}()
	response, err := client.Do(call)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		reply, _ := io.ReadAll(io.LimitReader(response.Body, maxReply)) // the code says enough
		return newError(r, response.StatusCode, response.Header, reply)
	}
	// A server may answer the hanging up with a clean end of its reply, which read takes for success.
	if err := cmp.Or(read(response.Body), ctx.Err()); err != nil {
		return fmt.Errorf("%s %s: %w", r.method, r.about, err)
	}
	return nil
}

// credentials returns a client that trusts the current CA, and the current token.
func (c *Client) credentials() (*http.Client, string, error) {
	if c.given != nil {
		return c.given, "", nil
	}
	ca, err := c.read("ca.crt")
	if err != nil {
		return nil, "", err
	}
	token, err := c.read("token")
	if err != nil {
		return nil, "", err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.http == nil || !bytes.Equal(ca, c.ca) {
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(ca) {
			return nil, "", fmt.Errorf("%s holds no PEM certificate", filepath.Join(c.config.Dir, "ca.crt"))
		}
		c.ca = ca
		// HTTP/1.1 gives each watch its own connection, so giving up on one closes it.
		c.http = &http.Client{Transport: &http.Transport{
			DialContext:         (&net.Dialer{Timeout: requestTimeout}).DialContext,
			TLSClientConfig:     &tls.Config{RootCAs: roots},
			TLSHandshakeTimeout: requestTimeout,
			IdleConnTimeout:     time.Minute,
			MaxIdleConnsPerHost: 8,
			DisableCompression:  true,
		}}
	}
	return c.http, string(token), nil
}

func (c *Client) read(name string) ([]byte, error) {
	content, err := os.ReadFile(filepath.Join(c.config.Dir, name))
	if err != nil {
		return nil, fmt.Errorf("read the ServiceAccount's credentials: %w", err)
	}
	return bytes.TrimSpace(content), nil
}
