package kubeapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"strings"

	"github.com/go-json-experiment/json"
)

// Kubectl is a way to the cluster that a user is logged in to. Since kubectl makes the
// calls, every way of logging in works.
type Kubectl struct {
	// Kubeconfig and Context are passed on, if they are set.
	Kubeconfig, Context string
	// In and Err are given to the first call only, which may ask the user to log in.
	In  io.Reader
	Err io.Writer

	// prefix is the path of the server's URL, and serverFlags give kubectl that server without it.
	prefix      string
	serverFlags []string
}

// Connect returns a Client that can get, list, discover, try a patch and make an access review. It cannot
// write or watch, and ignores MetadataOnly.
func (k Kubectl) Connect(ctx context.Context) (*Client, error) {
	switch err := k.splitServer(ctx); {
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("the cluster is read through kubectl, which is not on the PATH")
	case err != nil:
		return nil, fmt.Errorf("kubectl cannot read its configuration: %w", err)
	}
	first := k.get(ctx, "/api")
	first.Stdin, first.Stderr = k.In, k.Err
	if err := first.Run(); err != nil {
		return nil, fmt.Errorf("kubectl cannot reach the cluster: %w", err)
	}
	return &Client{kubectl: &k, reading: make(chan struct{}, mostReading)}, nil
}

// kubeconfig is the part of kubectl's configuration that says where the server is.
type kubeconfig struct {
	Current  string `json:"current-context"`
	Contexts []struct {
		Name    string `json:"name"`
		Context struct {
			Cluster string `json:"cluster"`
		} `json:"context"`
	} `json:"contexts"`
	Clusters []struct {
		Name    string `json:"name"`
		Cluster server `json:"cluster"`
	} `json:"clusters"`
}

type server struct {
	URL     string `json:"server"`
	TLSName string `json:"tls-server-name"`
}

// serverOf returns nothing for a context that is not there, as in a Pod.
func (c kubeconfig) serverOf(name string) server {
	for _, context := range c.Contexts {
		for _, cluster := range c.Clusters {
			if context.Name == cmp.Or(name, c.Current) && cluster.Name == context.Context.Cluster {
				return cluster.Cluster
			}
		}
	}
	return server{}
}

// splitServer moves the path of the server's URL into each call. Before 1.34, get --raw drops that
// path and reads the host's root, which behind Rancher is another cluster. This works in every version.
func (k *Kubectl) splitServer(ctx context.Context) error {
	view := k.command(ctx, "config", "view", "--output=json")
	view.Stderr = k.Err
	text, err := view.Output()
	if err != nil {
		return err
	}
	var config kubeconfig
	if err := json.Unmarshal(text, &config); err != nil {
		return err
	}
	server := config.serverOf(k.Context)
	// kubectl takes a bare host and port too, but no path after those.
	if address, err := url.Parse(server.URL); err == nil && address.Host != "" && strings.Trim(address.Path, "/") != "" {
		k.prefix = strings.TrimRight(address.EscapedPath(), "/")
		address.Path, address.RawPath = "", ""
		// Given a server, kubectl forgets the name that its configuration has for it.
		k.serverFlags = []string{"--server=" + address.String(), "--tls-server-name=" + server.TLSName}
	}
	return nil
}

func (k Kubectl) get(ctx context.Context, path string) *exec.Cmd {
	return k.command(ctx, append([]string{"get", "--raw", k.prefix + path}, k.serverFlags...)...)
}

func (k Kubectl) command(ctx context.Context, args ...string) *exec.Cmd {
	if k.Kubeconfig != "" {
		args = append(args, "--kubeconfig="+k.Kubeconfig)
	}
	if k.Context != "" {
		args = append(args, "--context="+k.Context)
	}
	return exec.CommandContext(ctx, "kubectl", args...)
}

// stream is [Client.stream] through kubectl.
func (k Kubectl) stream(ctx context.Context, r request, read func(io.Reader) error) error {
	call := k.get(ctx, r.path)
	if object := r.tried; object != nil {
		call = k.command(ctx, "patch", object.Kind, object.Name, "--namespace="+object.Namespace, "--dry-run=server", "--type=merge", "--output=json", "--patch="+string(r.body))
	} else if r.path == accessReviews { // nothing is stored
		call = k.command(ctx, append([]string{"create", "--raw", k.prefix + r.path, "--filename=-"}, k.serverFlags...)...)
		call.Stdin = bytes.NewReader(r.body)
	} else if r.method != http.MethodGet {
		return fmt.Errorf("%s %s: kubectl is only used to read", r.method, r.about)
	}
	var complaint strings.Builder
	call.Stderr = &complaint
	body, err := call.StdoutPipe()
	if err == nil {
		err = call.Start()
	}
	if err != nil {
		return err
	}
	unread := read(body)
	_, _ = io.Copy(io.Discard, body) // so that a failure is kubectl's own
	switch failure := call.Wait(); {
	case ctx.Err() != nil:
		return ctx.Err()
	case failure != nil:
		return refusalOf(r, cmp.Or(strings.TrimSpace(complaint.String()), "kubectl: "+failure.Error()))
	case unread != nil:
		return fmt.Errorf("%s %s: %w", r.method, r.about, unread)
	}
	return nil
}

// refusalOf recovers the status code from what kubectl says, which has only the reason.
func refusalOf(r request, complaint string) error {
	codes := map[string]int{
		"NotFound": http.StatusNotFound, "Forbidden": http.StatusForbidden,
		"Expired": http.StatusGone, "Gone": http.StatusGone, "TooManyRequests": http.StatusTooManyRequests,
	}
	_, reply, _ := strings.Cut(complaint, "Error from server (")
	reason, message, answered := strings.Cut(reply, "): ")
	if !answered {
		reason, message = "", complaint
	}
	return &statusError{code: codes[reason], text: fmt.Sprintf("%s %s: %s", r.method, r.about, message)}
}
