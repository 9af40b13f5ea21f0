// Package kubeapi is the little of a Kubernetes client that a Pod needs to
// read and write a few objects by name.
package kubeapi

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	// ServiceAccountDir is where the kubelet puts a Pod's credentials.
	ServiceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

	requestTimeout = 10 * time.Second
	// maxReply is well over the 1.5 MiB that etcd stores for one object.
	maxReply = 8 << 20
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
// CA again for each call, as both rotate. It is for one goroutine at a time.
type Client struct {
	// Namespace is the Pod's own.
	Namespace string

	config Config
	ca     []byte
	http   *http.Client
}

// New checks that the credentials are there. It makes no call.
func New(config Config) (*Client, error) {
	if config.Host == "" || config.Port == "" {
		return nil, errors.New("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not set, as they are in a Pod")
	}
	c := &Client{config: config, http: &http.Client{Timeout: requestTimeout}}
	namespace, err := c.read("namespace")
	if err != nil {
		return nil, err
	}
	c.Namespace = string(namespace)
	_, err = c.credentials()
	return c, err
}

// Get reads an object.
func (c *Client) Get(ctx context.Context, object Ref, into any) error {
	return c.do(ctx, http.MethodGet, object, "", nil, into)
}

// Create makes an object by server-side apply, the one way that RBAC can limit
// to a name. If the object exists with other values, that is a conflict.
func (c *Client) Create(ctx context.Context, object Ref, body, into any) error {
	return c.do(ctx, http.MethodPatch, object, "application/apply-patch+yaml", body, into)
}

// Patch sends a merge patch. With metadata.resourceVersion in it, it is a compare-and-swap.
func (c *Client) Patch(ctx context.Context, object Ref, patch, into any) error {
	return c.do(ctx, http.MethodPatch, object, "application/merge-patch+json", patch, into)
}

// Delete deletes an object, if it is there.
func (c *Client) Delete(ctx context.Context, object Ref) error {
	if err := c.do(ctx, http.MethodDelete, object, "", nil, nil); !IsNotFound(err) {
		return err
	}
	return nil
}

func (c *Client) do(ctx context.Context, method string, object Ref, contentType string, body, into any) error {
	token, err := c.credentials()
	if err != nil {
		return err
	}
	url := "https://" + net.JoinHostPort(c.config.Host, c.config.Port) + object.path()
	var payload []byte
	if body != nil {
		url += "?fieldManager=" + c.config.Agent
		if payload, err = json.Marshal(body, json.OmitZeroStructFields(true)); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("User-Agent", c.config.Agent)
	if body != nil {
		request.Header.Set("Content-Type", contentType)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	switch {
	case err != nil:
		return fmt.Errorf("%s %s: %w", method, object, err)
	case response.StatusCode/100 != 2:
		return newError(method, object, response.StatusCode, reply)
	case into == nil:
		return nil
	}
	return json.Unmarshal(reply, into)
}

// credentials returns the current token, and makes the client trust the current CA.
func (c *Client) credentials() (string, error) {
	ca, err := c.read("ca.crt")
	if err != nil {
		return "", err
	}
	if c.ca == nil || !bytes.Equal(ca, c.ca) {
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(ca) {
			return "", fmt.Errorf("%s holds no PEM certificate", filepath.Join(c.config.Dir, "ca.crt"))
		}
		c.ca = ca
		c.http.Transport = &http.Transport{
			TLSClientConfig:    &tls.Config{RootCAs: roots},
			IdleConnTimeout:    time.Minute,
			DisableCompression: true,
		}
	}
	token, err := c.read("token")
	return string(token), err
}

func (c *Client) read(name string) ([]byte, error) {
	content, err := os.ReadFile(filepath.Join(c.config.Dir, name))
	if err != nil {
		return nil, fmt.Errorf("read the ServiceAccount's credentials: %w", err)
	}
	return bytes.TrimSpace(content), nil
}

// A Ref names one object.
type Ref struct {
	APIVersion, Kind string
	// Namespace is empty for a cluster-scoped object.
	Namespace, Name string
}

func (r Ref) String() string { return r.Kind + " " + r.Name }

// path serves only kinds whose plural adds an s.
func (r Ref) path() string {
	path := "/api/" + r.APIVersion
	if strings.Contains(r.APIVersion, "/") {
		path = "/apis/" + r.APIVersion
	}
	if r.Namespace != "" {
		path += "/namespaces/" + r.Namespace
	}
	return path + "/" + strings.ToLower(r.Kind) + "s/" + r.Name
}
