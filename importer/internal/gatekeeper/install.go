package gatekeeper

import (
	"cmp"
	"slices"

	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

// An install is what the input says of Gatekeeper itself.
type install struct {
	*convert.Input
	validating, mutating phase
	// synced are the kinds that templates can see.
	synced []target.Target
	// fault is why its settings cannot be read.
	fault *source.Refusal
}

// A phase is one of Gatekeeper's two webhooks.
type phase struct {
	mutates  bool
	excluded []string
	// failurePolicy is empty unless the webhook's configuration is given.
	failurePolicy registration.FailurePolicyType
}

func readInstall(input *convert.Input) *install {
	in := &install{Input: input}
	in.validating.failurePolicy = in.failurePolicyOf("ValidatingWebhookConfiguration", "validation.gatekeeper.sh")
	in.mutating = phase{mutates: true, failurePolicy: in.failurePolicyOf("MutatingWebhookConfiguration", "mutation.gatekeeper.sh")}
	for _, o := range in.Find("config.gatekeeper.sh", "Config") {
		if o.Name == "config" { // Gatekeeper reads no other
			in.fault = cmp.Or(in.fault, o.Read(in.readConfig))
		}
	}
	for _, o := range in.Find("syncset.gatekeeper.sh", "SyncSet") {
		in.addSynced(o.Peek().Get("spec", "gvks"))
	}
	return in
}

func (in *install) failurePolicyOf(kind, name string) registration.FailurePolicyType {
	for _, o := range in.Find(registration.GroupName, kind) {
		for _, webhook := range o.Peek().Get("webhooks").Items() {
			if webhook.Get("name").Text() == name {
				return registration.FailurePolicyType(webhook.Get("failurePolicy").OneOf("Fail", "Ignore"))
			}
		}
	}
	return ""
}

func (in *install) readConfig(top *source.Node) {
	spec := top.Get("spec")
	spec.Harmless("validation", "readiness")
	in.addSynced(spec.Get("sync", "syncOnly"))
	for _, entry := range spec.Get("match").Items() {
		processes, namespaces := entry.Get("processes").Texts(), wildcards(entry.Get("excludedNamespaces"))
		for name, p := range map[string]*phase{"webhook": &in.validating, "mutation-webhook": &in.mutating} {
			if slices.Contains(processes, "*") || slices.Contains(processes, name) {
				p.excluded = append(p.excluded, namespaces...)
			}
		}
	}
}

func (in *install) addSynced(list *source.Node) {
	for _, item := range list.Items() {
		in.synced = append(in.synced, target.Target{Group: item.Get("group").Text(), Version: item.Get("version").Text(), Kind: item.Get("kind").Text()})
	}
}
