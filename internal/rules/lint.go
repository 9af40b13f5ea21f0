package rules

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/fieldpath"
	"github.com/usher/usher/internal/podview"
	"github.com/usher/usher/internal/target"
	"github.com/usher/usher/internal/yamlform"
)

// lint warns of a rule that loads but will not do what its author meant.
func (r *rule) lint() {
	match := r.source.Get("match").OrAbsent()
	for _, t := range r.kinds {
		r.lintKind(t, match)
		r.lintStatus(t)
	}
	for _, t := range slices.Concat(r.kinds, r.doors) {
		if t.HasOwnKind() && slices.ContainsFunc(r.exceptions, func(e exception) bool {
			return e.byMetadata || slices.Contains(r.doors, t) && e.blindOn(t) != ""
		}) {
			r.source.Warn("its exception does not apply to %s, whose requests lack the object's labels and fields: except by namespaces, names or users", shortName(t))
		}
	}
	if slices.ContainsFunc(r.kinds, isPod) && r.podRule {
		r.lintPodSelection(match)
	}
	namespaces := match.Get("namespaces").Texts()
	if len(namespaces) > 0 && !slices.ContainsFunc(namespaces, func(name string) bool { return name != "kube-system" && name != "kube-node-lease" }) {
		match.Get("namespaces").Warn("it can never fire, since the webhooks always leave out kube-system and kube-node-lease: name another namespace")
	}
	if len(r.immutable) > 0 && len(r.kinds) > 0 && !slices.ContainsFunc(r.kinds, func(t target.Target) bool { return t.Operations.Has(target.Update) }) {
		r.source.Warn("immutable can never fire without UPDATE: add it to match.operations")
	}
	for _, e := range r.source.Get("except").OrAbsent().Items() {
		for _, key := range []string{"containers", "images", "containerTypes"} {
			if e.Get(key).Exists() && !r.containers {
				e.Get(key).Warn("%s exempts nothing, since the rule does not go container by container: start its paths at $container", key)
			}
		}
	}
}

func (r *rule) lintKind(t target.Target, match yamlform.Value) {
	at := match.Get("kinds")
	has := func(subresource string) bool {
		return slices.ContainsFunc(r.kinds, func(k target.Target) bool { return k.Is("", "Pod") && k.Subresource == subresource })
	}
	if t.HasOwnKind() && r.match.byMetadata {
		at.Warn("it does not apply to %s, whose requests have no labels or annotations: select by namespaces, names or users", shortName(t))
	}
	if t.Is("", "Pod") && t.Subresource == "exec" && !has("attach") {
		at.Warn("kubectl attach reaches a container as exec does: add Pod/attach to match.kinds")
	}
	if isPod(t) && t.Operations.Has(target.Delete) && !has("eviction") {
		at.Warn("an eviction deletes a Pod with no DELETE review: add Pod/eviction to match.kinds, or protect the Pods with a PodDisruptionBudget")
	}
	everyPod := isPod(t) && !r.match.byMetadata && len(r.match.paths)+len(r.exceptions) == 0
	if in, ok := r.verb.(*injection); ok && len(in.containers) > 0 && (everyPod || t.Is("batch", "Job") || t.Is("batch", "CronJob")) {
		at.Warn("a container that keeps running stops a Job from completing: move it from inject.containers to inject.sidecars")
	}
	switch {
	case t.Group == "admissionregistration.k8s.io":
		at.Warn("it can never fire, since the API server calls no webhook for a %s: protect it with RBAC", t.Kind)
	case !t.ClusterScoped() || t.Kind == "Namespace":
	case match.Get("namespaces").Exists():
		at.Warn("it can never fire on %s, which has no namespace: take out match.namespaces", t.Kind)
	case r.policy.SelectsNamespaces:
		at.Warn("%s is cluster-scoped, so namespaceSelector does not limit this rule: move it to a policy with no selector", t.Kind)
	}
}

// lintStatus warns of writes that the API server drops.
func (r *rule) lintStatus(t target.Target) {
	for i, p := range r.writes {
		toStatus := p.absolute.Root == fieldpath.Object && p.absolute.HasPrefix("status")
		switch {
		case toStatus && t.Subresource == "":
			remedy := "match " + t.String() + "/status"
			if all, ok := r.verb.(assignments); ok && !t.Builtin() && len(p.absolute.Steps) > 1 && len(all[i].value.slots) == 0 {
				remedy += ", or for a status from the moment of creation put `default: {}` on status and `default: " +
					string(all[i].value.document.JSON()) + "` on " + p.absolute.String() + " in the CRD's schema"
			}
			r.source.Warn("the API server drops a change to %s outside the status subresource: %s", p, remedy)
		case !toStatus && t.Subresource == "status" && !p.absolute.HasPrefix("metadata"):
			r.source.Warn("the API server drops a change to %s on the status subresource: match %s itself", p, t.Kind)
		}
	}
}

// lintPodSelection warns of selecting Pods by what only their workload has.
func (r *rule) lintPodSelection(match yamlform.Value) {
	selectors := slices.Concat([]yamlform.Value{match}, r.source.Get("except").OrAbsent().Items())
	for i, selector := range selectors {
		for _, key := range []string{"names", "users", "userGroups"} {
			if selector.Get(key).Exists() {
				selector.Get(key).Warn("controllers make Pods, under their own user and with generated names, so %s will not select a workload's Pods: use labels or namespaces", key)
			}
		}
		kinds := r.policy.readKinds(selector.Get("kinds"))
		if i > 0 && len(kinds) > 0 && !slices.ContainsFunc(kinds, func(t target.Target) bool { return t.Is("", "Pod") }) {
			selector.Get("kinds").Warn("this exempts the workload but not its Pods: except by the template's labels")
		}
	}
}

// lintPartialContainers warns of a guardrail that an init or debug container gets past.
func lintPartialContainers(p path, at yamlform.Value) {
	list, field := p.containerField()
	if list == "containers" && p.absolute.Root != fieldpath.Container && p.inPod[min(2, len(p.inPod)-1)].Kind == fieldpath.Every &&
		(field == "image" || field == "securityContext") {
		at.Warn("%s leaves out init and ephemeral containers: start the path at $container.%s", p, field)
	}
}

// lintVersions warns of a gap that opens when one webhook is registered for two
// versions of a kind: the API server then converts neither to the other.
func lintVersions(all []*rule) {
	type registration struct {
		mutates     bool
		group, kind string
	}
	versions := map[registration][]string{}
	for _, r := range all {
		for _, t := range r.kinds {
			if key := (registration{r.mutates, t.Group, t.Kind}); !slices.Contains(versions[key], t.Version) {
				versions[key] = append(versions[key], t.Version)
			}
		}
	}
	for _, r := range all {
		for _, t := range r.kinds {
			for _, version := range versions[registration{r.mutates, t.Group, t.Kind}] {
				if !slices.ContainsFunc(r.kinds, func(k target.Target) bool {
					return k.Is(t.Group, t.Kind) && (k.Version == version || k.Version == target.AnyVersion)
				}) {
					r.source.Warn("another rule names version %s of %s, so this one is called only for the version of the request: name both here, or give each version a policy of its own", version, t.Kind)
				}
			}
		}
	}
}

// lintExplicit warns of a check on what authors wrote where another rule writes for them.
func lintExplicit(all []*rule) {
	fillers := map[string]string{} // workload kind to a rule that writes containers' resources in its template
	for _, r := range all {
		_, fills := r.verb.(*resourceDefaults)
		if in, injects := r.verb.(*injection); fills || injects && in.addsContainerWithoutResources() {
			for _, t := range r.kinds {
				fillers[t.Kind] = r.name
			}
		}
	}
	for _, r := range all {
		if bounds, ok := r.verb.(*resourceBounds); !ok || !bounds.explicit {
			continue
		}
		var filled []string
		for _, t := range r.kinds {
			if names, _ := podview.Path(t.Group, t.Kind); names != nil && fillers[t.Kind] != "" {
				filled = append(filled, t.Kind+" (rule "+fillers[t.Kind]+")")
			}
		}
		if len(filled) > 0 {
			r.source.Warn("explicit cannot see what the author wrote in a template that the policy fills first: make the change on Pod only, not on %s", strings.Join(filled, ", "))
		}
	}
}
