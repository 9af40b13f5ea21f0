package inspect

import (
	"cmp"
	"context"
	"crypto/x509"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/certset"
	"github.com/usher/usher/internal/install/manifest"
	"github.com/usher/usher/internal/kube/wellknown"
	"github.com/usher/usher/internal/policy"
)

// objects are what the cluster has of an install.
type objects struct {
	// deployment is nil if there is none.
	deployment *manifest.Deployment
	pods       []Pod
	entries    []entry
	// files are those of the policy's ConfigMap, or unreadable says why there are none. A Go program may have neither.
	files      []policy.File
	unreadable error
	// missing names the objects that should be there, and stored is the Secret's certificate. While
	// a replica reports, only the configurations are looked for.
	missing []string
	stored  *x509.Certificate
}

type entry struct {
	registration.MutatingWebhook
	phase dispatch.Phase
}

func (found *objects) hasWatchdog() bool {
	return slices.ContainsFunc(found.entries, func(e entry) bool { return strings.HasPrefix(e.Name, "watchdog.") })
}

// caExpires is when the last CA in the entries' bundle does.
func (found *objects) caExpires() (end time.Time) {
	for _, e := range found.entries[:min(len(found.entries), 1)] {
		for _, ca := range certset.ParseAuthorities(e.ClientConfig.CABundle, time.Now()) {
			if ca.NotAfter.After(end) {
				end = ca.NotAfter
			}
		}
	}
	return end
}

func (o *observer) deploymentRef() kubeapi.Ref {
	return o.Install.ref("apps/v1", "Deployment", o.Install.Name)
}

func (o *observer) readDeployment(ctx context.Context) (*objects, error) {
	found := &objects{}
	err := o.API.Get(ctx, o.deploymentRef(), &found.deployment)
	if kubeapi.IsNotFound(err) {
		return &objects{}, nil
	}
	return found, err
}

func (o *observer) readRest(ctx context.Context, found *objects, heard sign) error {
	var err error
	get := func(ref kubeapi.Ref, into any) {
		if failure := o.API.Get(ctx, ref, into); kubeapi.IsNotFound(failure) {
			found.missing = append(found.missing, ref.String())
		} else {
			err = cmp.Or(err, failure)
		}
	}
	for phase, ref := range configurationRefs(o.Install.Name) {
		var c configuration
		get(ref, &c)
		for _, e := range c.Webhooks {
			found.entries = append(found.entries, entry{e, dispatch.Phase(phase)})
		}
	}
	if found.deployment == nil {
		return err
	}
	if name := found.deployment.PolicyConfigMap(); name != "" {
		var configMap policy.ConfigMap
		get(o.Install.ref("v1", "ConfigMap", name), &configMap)
		found.files, found.unreadable = configMap.Files(name)
	}
	if heard.report == nil {
		found.stored = o.storedCertificate(ctx)
	}
	if heard.report == nil && found.deployment.Managed() {
		const rbac = wellknown.RBACGroup + "/v1"
		for _, kind := range []string{"Role", "RoleBinding"} {
			get(o.Install.ref(rbac, kind, o.Install.Name), nil)
			get(kubeapi.Ref{APIVersion: rbac, Kind: "Cluster" + kind, Name: o.Install.Name}, nil)
		}
	}
	return cmp.Or(err, o.readPods(ctx, found))
}

// storedCertificate returns nil for a user who may not read it.
func (o *observer) storedCertificate(ctx context.Context) *x509.Certificate {
	var secret struct {
		Data map[string][]byte `json:"data"`
	}
	_ = o.API.Get(ctx, o.Install.ref("v1", "Secret", manifest.Install{Name: o.Install.Name}.SecretName()), &secret)
	certificate, _ := certset.FromData(secret.Data).Serving.Certificate()
	return certificate
}

// The states of a Pod that are no fault.
const (
	ready   = "ready"
	pending = "pending"
)

type pod struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Status   struct {
		Phase      string             `json:"phase"`
		Conditions []metav1.Condition `json:"conditions"`
		Containers []struct {
			State struct {
				Waiting struct {
					Reason string `json:"reason"`
				} `json:"waiting"`
			} `json:"state"`
		} `json:"containerStatuses"`
	} `json:"status"`
}

func (p pod) state() string {
	for _, c := range p.Status.Containers {
		if reason := c.State.Waiting.Reason; reason != "" {
			return reason
		}
	}
	state := pending
	for _, c := range p.Status.Conditions {
		switch holds := c.Status == metav1.ConditionTrue; {
		case c.Type == "PodScheduled" && !holds:
			return "not scheduled: " + c.Message
		case c.Type == "Ready" && holds:
			state = ready
		case c.Type == "Ready":
			state = "not ready"
		}
	}
	return state
}

func (o *observer) readPods(ctx context.Context, found *objects) error {
	pods := kubeapi.Collection{APIVersion: "v1", Resource: "pods", Namespace: o.Install.Namespace}
	return o.API.List(ctx, pods, func(item jsontext.Value) error {
		var p pod
		err := json.Unmarshal(item, &p)
		ended := p.Metadata.DeletionTimestamp != nil || p.Status.Phase == "Failed" || p.Status.Phase == "Succeeded"
		if p.Metadata.Labels["app.kubernetes.io/name"] == o.Install.Name && !ended {
			found.pods = append(found.pods, Pod{p.Metadata.Name, p.state()})
		}
		return err
	})
}
