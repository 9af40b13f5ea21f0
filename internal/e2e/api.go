//go:build e2e

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// connect makes the client, once the API server has written its certificate.
func (c *Cluster) connect() bool {
	if c.client != nil {
		return true
	}
	roots := x509.NewCertPool()
	if ca, _ := os.ReadFile(c.caFile()); !roots.AppendCertsFromPEM(ca) {
		return false
	}
	c.client = &http.Client{
		Timeout:   Patience,
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: 32},
	}
	return true
}

// Request calls the API server as an administrator, far more cheaply than kubectl, and with no retry.
// The body is JSON; for PATCH, a merge patch. Any status but 2xx is an error that holds the reply.
func (c *Cluster) Request(method, path, body string) (string, error) {
	request, err := http.NewRequest(method, c.url()+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	return send(c.client, request)
}

func send(client *http.Client, request *http.Request) (string, error) {
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: %s: %s", request.Method, request.URL.Path, response.Status, reply)
	}
	return string(reply), err
}

// Exists reports whether a GET of an API path succeeds.
func (c *Cluster) Exists(path string) bool {
	_, err := c.Request(http.MethodGet, path, "")
	return err == nil
}

// NewNamespace makes a namespace that is ready for Pods, with labels given as key=value.
func (c *Cluster) NewNamespace(t testing.TB, labels ...string) Kubectl {
	t.Helper()
	name := fmt.Sprint("test-", c.serial.Add(1))
	var members []string
	for _, label := range labels {
		key, value, _ := strings.Cut(label, "=")
		members = append(members, fmt.Sprintf("%q:%q", key, value))
	}
	_, err := c.Request(http.MethodPost, "/api/v1/namespaces",
		fmt.Sprintf(`{"metadata":{"name":%q,"labels":{%s}}}`, name, strings.Join(members, ",")))
	require.NoError(t, err)
	Await(t, "the default ServiceAccount", func() bool { return c.Exists("/api/v1/namespaces/" + name + "/serviceaccounts/default") })
	return c.In(name)
}

// AwaitWebhooks waits until the API server acts on every change made so far to webhook
// configurations. It sees them in order, so it is enough that it acts on one more.
func (c *Cluster) AwaitWebhooks(t testing.TB) {
	t.Helper()
	for _, phase := range []string{"mutating", "validating"} {
		name := fmt.Sprint("marker-", c.serial.Add(1))
		collection := "/apis/admissionregistration.k8s.io/v1/" + phase + "webhookconfigurations"
		_, err := c.Request(http.MethodPost, collection, fmt.Sprintf(`{"metadata":{"name":%[1]q},"webhooks":[{
			"name":"%[1]s.e2e.internal","sideEffects":"None","admissionReviewVersions":["v1"],
			"clientConfig":{"service":{"namespace":"default","name":"absent"}},
			"objectSelector":{"matchLabels":{"marker":%[1]q}},
			"rules":[{"operations":["CREATE"],"apiGroups":[""],"apiVersions":["v1"],"resources":["configmaps"]}]}]}`, name))
		require.NoError(t, err)
		Await(t, "the API server to load its "+phase+" webhooks", func() bool {
			reply, _ := c.Request(http.MethodPost, "/api/v1/namespaces/kube-system/configmaps?dryRun=All",
				fmt.Sprintf(`{"metadata":{"name":"marker","labels":{"marker":%q}}}`, name))
			return strings.Contains(reply, name+".e2e.internal")
		})
		_, err = c.Request(http.MethodDelete, collection+"/"+name, "")
		require.NoError(t, err)
	}
}
