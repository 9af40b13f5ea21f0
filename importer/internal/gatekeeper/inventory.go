package gatekeeper

import (
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

// These templates read other objects, which Gatekeeper must have synced.

func uniqueIngressHost(k *constraint) []model.Rule {
	r := requiring(model.Absent(model.Found("taken")), k.ingresses()...)
	r.Each, r.Match.Where = model.Object("spec", "rules"), model.Present(model.Item("host"))
	r.Lookups = []model.Lookup{{As: "taken", Kind: builtins("Ingress")[0], Namespace: "*", Where: model.Some(model.Object("spec", "rules"), func(rule model.Path) model.Condition {
		return model.Equals(rule.Field("host"), model.Ref(model.Item("host")))
	})}}
	return one(r)
}

// uniqueServiceSelector looks in all namespaces, and takes two Services with no selector for alike, as the template does.
func uniqueServiceSelector(k *constraint) []model.Rule {
	k.others = ignoresOthers
	selector := model.Object("spec", "selector")
	unique := func(where, alike model.Condition) model.Rule {
		r := requiring(model.Absent(model.Found("alike")), "Service")
		r.Match.Where, r.Lookups = where, []model.Lookup{{As: "alike", Kind: r.Match.Kinds[0], Namespace: "*", Where: alike}}
		return r
	}
	none := model.CountMax(selector, model.Int(0))
	without := unique(none, none)
	without.Name = k.object.Name + "-without-selector"
	return []model.Rule{unique(model.CountMin(selector, model.Int(1)), model.Equals(selector, model.Ref(selector))), without}
}

func storageClass(k *constraint) []model.Rule {
	k.others = ignoresOthers
	k.Harmless("includeStorageClassesInMessage")
	list := k.Get("allowedStorageClasses")
	allowed := list.Texts()
	of := func(claim model.Path, kind string) model.Rule {
		name := claim.Field("spec", "storageClassName")
		r := requiring(model.All(model.Present(model.Found("class")), model.Any(model.Truth(!list.Exists() || slices.Contains(allowed, "*")), among(name, allowed))), kind)
		if !list.Exists() || len(allowed) > 0 {
			r.Lookups = []model.Lookup{{As: "class", Kind: builtins("StorageClass")[0], Name: model.Ref(name)}}
		}
		return r
	}
	templates := of(model.Item(), "StatefulSet")
	templates.Each = model.Object("spec", "volumeClaimTemplates")
	return []model.Rule{of(model.Object(), "PersistentVolumeClaim"), templates}
}

func disruptionBudget(k *constraint) []model.Rule {
	k.expected = []string{"unknown-field"} // the template reads the same fields of every kind
	blocks := func(budget model.Path) model.Condition {
		return model.Equals(budget.Field("spec", "maxUnavailable"), model.Int(0))
	}
	labels, replicas := model.Object("spec", "selector", "matchLabels"), model.Object("spec", "replicas")
	selected := requiring(model.EveryWhere(model.Found("budgets"), func(budget model.Path) (where, require model.Condition) {
		wanted, least := budget.Field("spec", "selector", "matchLabels"), budget.Field("spec", "minAvailable")
		return model.Any(model.CountMax(wanted, model.Int(0)), model.All(model.Present(labels), model.Selects(wanted, model.Ref(labels)))),
			model.All(model.Not(blocks(budget)), model.Any(model.Absent(least), model.Absent(replicas), model.Below(least, model.Ref(replicas))))
	}))
	selected.Lookups = []model.Lookup{{As: "budgets", Kind: builtins("PodDisruptionBudget")[0]}}
	return []model.Rule{requiring(model.Not(blocks(model.Object())), "PodDisruptionBudget"), selected}
}

func autoscaler(k *constraint) []model.Rule {
	least, most := model.Object("spec", "minReplicas"), model.Object("spec", "maxReplicas")
	bounds := ifGiven(k.Get("ranges"), inRanges(k.Get("ranges"), "min_replicas", "max_replicas", least, most))
	switch spread := k.Get("minimumReplicaSpread"); {
	case spread.Int() == 1:
		bounds = model.All(bounds, model.Above(most, model.Ref(least)))
	case spread.Int() > 1:
		spread.Refuse(source.Because("it needs arithmetic", source.Keep))
	}
	rules := k.named("HorizontalPodAutoscaler", bounds)
	if !k.Get("enforceScaleTargetRef").Bool() {
		return rules
	}
	exists := rules[0]
	exists.Name, exists.Match.Where = k.object.Name+"-target", model.Present(model.Object("spec", "scaleTargetRef", "apiVersion"))
	found := k.targetExists(&exists)
	exists.Verb = model.Require{Condition: found}
	return append(rules, exists)
}

// targetExists gives the rule a look-up for each kind that Gatekeeper has synced and that can be scaled.
func (k *constraint) targetExists(r *model.Rule) model.Condition {
	reference := model.Object("spec", "scaleTargetRef")
	var alternatives []model.Condition
	for i, synced := range k.synced {
		if isCluster, _ := k.Kinds.ClusterScoped(synced); isCluster || !synced.Scalable() || slices.Contains(k.synced[:i], synced) {
			continue
		}
		found, err := k.Kinds.Named(synced.Group, synced.Version, synced.Kind, "")
		k.Refuse(err)
		name := strings.ToLower(synced.Kind)
		if slices.ContainsFunc(k.synced[:i], func(t target.Target) bool { return t.Kind == synced.Kind }) {
			name += strconv.Itoa(i)
		}
		r.Lookups = append(r.Lookups, model.Lookup{As: name, Kind: found[0], Name: model.Ref(reference.Field("name"))})
		alternatives = append(alternatives, model.All(is(reference.Field("apiVersion"), synced.APIVersion()), is(reference.Field("kind"), synced.Kind), model.Present(model.Found(name))))
	}
	if alternatives == nil {
		k.Get("enforceScaleTargetRef").Refuse(source.Because("it depends on which kinds Gatekeeper syncs", "give Gatekeeper's Config and SyncSets with --objects"))
	}
	return model.Any(alternatives...)
}
