package inspect

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/install/certset"
	"github.com/usher/usher/internal/install/manifest"
	"github.com/usher/usher/internal/policy"
)

const applyAgain = "apply the manifests again, or upgrade the release"

// An assessment turns what was seen into a status.
type assessment struct {
	*observer
	*objects
	sign
	status Status
}

func (o *observer) assess(found *objects, heard sign) *Status {
	a := &assessment{observer: o, objects: found, sign: heard}
	s := &a.status
	s.Install, s.Reached, s.Replicas.Pods, s.Replicas.Holder = o.Install.String(), heard.reached, found.pods, heard.holder
	for _, e := range found.entries {
		s.Entries = append(s.Entries, Entry{e.phase.String(), e.Name, string(*e.FailurePolicy)})
	}
	s.Certificates.CA = found.caExpires()
	if found.deployment == nil {
		a.fault(down, "the Deployment is gone, but its webhook configurations are not", applyAgain+"; or remove them: "+a.unlock())
		return s
	}
	s.Replicas.Wanted = found.deployment.Spec.Replicas
	if heard.report == nil {
		a.silence()
	} else {
		a.reported()
	}
	a.replicas()
	s.Healthy = len(s.Faults) == 0
	return s
}

func (a *assessment) fault(reason health.Reason, message, remedy string) {
	a.status.Faults = append(a.status.Faults, health.Fault{Reason: reason, Message: message, Remedy: remedy})
}

func (a *assessment) kubectl() string { return "kubectl -n " + a.Install.Namespace }

func (a *assessment) selected(command string) string {
	return a.kubectl() + " " + command + " -l app.kubernetes.io/name=" + a.Install.Name
}

func (a *assessment) unlock() string {
	return "kubectl delete mutatingwebhookconfiguration,validatingwebhookconfiguration " + a.Install.Name
}

// silence looks for the reason why no replica reports.
func (a *assessment) silence() {
	anyReady := slices.ContainsFunc(a.pods, func(p Pod) bool { return p.State == ready })
	switch {
	case a.deployment.Spec.Replicas == 0:
		a.fault(down, "the Deployment has no replicas", a.kubectl()+" scale deployment "+a.Install.Name+" --replicas=2")
	case a.deployment.Managed():
		a.fault(down, "no replica is alive, or none can write its Lease", fmt.Sprintf("see why with `%s` and `%s`; to let writes through meanwhile: %s",
			a.selected("describe pods"), a.selected("logs"), a.unlock()))
	case anyReady:
		a.fault(health.Unreachable, "the API server reaches no replica", health.RemedyForUnreachable)
	default:
		a.fault(down, "no replica answers the API server", fmt.Sprintf("see whether the Pods run, with `%s`, and %s", a.selected("describe pods"), health.RemedyForUnreachable))
	}
	if a.missing != nil {
		a.fault(down, "the install lacks its "+strings.Join(a.missing, ", "), applyAgain)
	}
	if a.files != nil {
		if err := a.Compile(a.files); err != nil {
			a.status.Faults = append(a.status.Faults, health.NotLoaded(err))
			a.refused(policy.RevisionOf(a.files), health.PolicyNotLoaded)
		}
	}
	if a.stored != nil {
		a.certificate(a.stored.NotBefore, a.stored.NotAfter)
	}
}

func (a *assessment) reported() {
	r := a.report
	a.status.Policy.InForce = r.Serving
	a.status.Faults = slices.DeleteFunc(slices.Clone(r.Faults), func(f health.Fault) bool { return f.Reason == health.Unreachable })
	// A replica with no policy is out of the Service on purpose.
	if !a.reached && r.Serving != "" {
		a.fault(health.Unreachable, "a replica is alive, but the API server does not reach one", health.RemedyForUnreachable)
	}
	if !r.NotAfter.IsZero() {
		a.certificate(r.NotBefore, r.NotAfter)
	}
	untrusted := slices.ContainsFunc(a.entries, func(e entry) bool { return len(e.ClientConfig.CABundle) == 0 })
	if !a.deployment.Managed() && (a.missing != nil || untrusted) {
		a.fault(notInForce, "a webhook configuration or a caBundle is missing", a.Program+" certs --inject DIR, and apply the manifests again")
	}

	revision := r.Serving
	if a.files != nil {
		revision = policy.RevisionOf(a.files)
	}
	waiting := "wait for it with --wait; if it does not come, the log of each replica says what it lacks: " + a.selected("logs")
	switch stale := r.Refused != "" && r.Refused != revision && a.files != nil; {
	case stale: // of a policy that has been replaced since
		a.status.Faults = slices.DeleteFunc(a.status.Faults, func(f health.Fault) bool { return f == r.Faults[0] })
		a.fault(notInForce, "the policy that was last applied is not in force yet", waiting)
	case len(r.Faults) > 0 && (r.Refused != "" || a.unreadable != nil):
		a.refused(r.Refused, r.Faults[0].Reason)
	case r.Serving != revision || r.Serving == "":
		a.fault(notInForce, "the policy that was last applied is not in force yet", waiting)
	case !r.Registered && len(a.status.Faults) == 0:
		a.fault(notInForce, "the webhook entries are not yet those of the policy", waiting)
	}
	if !a.hasExpected() {
		a.fault(notInForce, "the install has another policy than the one that you gave", "apply that policy")
	}
}

// hasExpected compares texts in their order, since Helm and the manifests both rename files and change line ends.
func (a *assessment) hasExpected() bool {
	return a.Policy == nil || slices.EqualFunc(a.Policy, a.files, func(given, applied policy.File) bool {
		return strings.TrimSpace(manifest.PolicyText(given.Data)) == strings.TrimSpace(manifest.PolicyText(applied.Data))
	})
}

func (a *assessment) refused(revision string, reason health.Reason) {
	if a.status.Policy.NotLoaded = revision; a.hasExpected() {
		a.status.refusal = reason
	}
}

// certificate allows for a short lifetime where renewal is automatic, and is due with a third of it left.
func (a *assessment) certificate(start, end time.Time) {
	a.status.Certificates.Serving = end
	margin, remedy := certset.NearItsEnd, a.Program+" certs --inject DIR, and apply the manifests again"
	if a.deployment.Managed() {
		const backdated = time.Hour
		margin = min(margin, (end.Sub(start)-backdated)/4)
		remedy = applyAgain + ", so that the server may renew it; with cert-manager, see `" + a.kubectl() + " describe certificates`"
	}
	if time.Until(end) < margin {
		a.fault(certificateExpiring, "the serving certificate ends at "+end.UTC().Format(time.RFC3339), remedy)
	}
}

func (a *assessment) replicas() {
	for _, c := range a.deployment.Status.Conditions {
		if c.Type == "ReplicaFailure" {
			a.fault(replicaNotReady, "the Deployment cannot make its Pods: "+c.Message, "remove that obstacle")
		}
	}
	for _, p := range a.pods {
		if p.State != ready && p.State != pending {
			a.fault(replicaNotReady, "the Pod "+p.Name+" is "+p.State, fmt.Sprintf("see why with `%[1]s describe pod %[2]s` and `%[1]s logs %[2]s`", a.kubectl(), p.Name))
		}
	}
}
