//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
)

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted]
rules:
  - {level: Metadata, verbs: [create, update, patch, delete, deletecollection]}
  - {level: Metadata, resources: [{group: "", resources: [pods/exec, pods/attach]}]}
`

// AuditEvent is the API server's record of one write.
type AuditEvent struct {
	Verb string    `json:"verb"`
	URI  string    `json:"requestURI"`
	Time time.Time `json:"stageTimestamp"`
	User struct {
		Name string `json:"username"`
	} `json:"user"`
	Object struct {
		Resource    string `json:"resource"`
		Subresource string `json:"subresource"`
		Namespace   string `json:"namespace"`
		Name        string `json:"name"`
	} `json:"objectRef"`
	Status struct {
		Code int `json:"code"`
	} `json:"responseStatus"`
	// Annotations has the webhooks' audit annotations, and the API server's note of each mutating call.
	Annotations map[string]string `json:"annotations"`
}

// Audit returns every write since the control plane started, oldest first.
func (c *Cluster) Audit(t testing.TB) []AuditEvent {
	t.Helper()
	// An event is logged after its reply is sent, so wait for a later one.
	marker := fmt.Sprint("audit-marker-", c.serial.Add(1), "-end")
	_, _ = c.Request(http.MethodDelete, "/api/v1/namespaces/kube-system/configmaps/"+marker, "")
	var log []byte
	Await(t, "the audit log", func() bool {
		log, _ = os.ReadFile(c.path("audit.log"))
		return bytes.Contains(log, []byte(marker))
	})
	var events []AuditEvent
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var event AuditEvent
		require.NoError(t, json.Unmarshal(line, &event))
		events = append(events, event)
	}
	return events
}
