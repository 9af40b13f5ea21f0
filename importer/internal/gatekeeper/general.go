package gatekeeper

import (
	"slices"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/kube/wellknown"
)

func requiredLabels(k *constraint) []model.Rule      { return k.requiredMetadata("labels") }
func requiredAnnotations(k *constraint) []model.Rule { return k.requiredMetadata("annotations") }

func (k *constraint) requiredMetadata(field string) []model.Rule {
	r := requiring(model.All(slice.Map(k.Get(field).Items(), func(entry *source.Node) model.Condition {
		value, expression := model.Object("metadata", field, entry.Get("key").Required().Text()), entry.Get("allowedRegex")
		if expression.Text() == "" {
			return model.Present(value)
		}
		fits, err := model.Search(value, expression.Text())
		expression.Refuse(err)
		return fits
	})...))
	r.Advice = k.Get("message").Text()
	return one(r)
}

// named is a rule of a template that asks for the kind's name, and so is for a custom kind of that name too.
func (k *constraint) named(name string, c model.Condition) []model.Rule {
	r := requiring(c, name)
	for group, kind := range k.match.kinds.pairs {
		if kind == name && group != target.Any && group != r.Match.Kinds[0].Group {
			found, err := k.resolve(group, target.AnyVersion, kind)
			k.Refuse(err)
			r.Match.Kinds = append(r.Match.Kinds, found...)
		}
	}
	k.others = ignoresOthers
	return one(r)
}

func blockServices(serviceType string) func(*constraint) []model.Rule {
	return func(k *constraint) []model.Rule {
		return k.named("Service", model.Not(is(model.Object("spec", "type"), serviceType)))
	}
}

func externalIPs(k *constraint) []model.Rule {
	k.others = ignoresOthers
	allowed := k.Get("allowedIPs").Texts()
	return one(requiring(model.Every(model.Object("spec", "externalIPs"), func(ip model.Path) model.Condition { return among(ip, allowed) }), "Service"))
}

func blockWildcardIngress(k *constraint) []model.Rule {
	rules := k.named("Ingress", model.Every(model.Object("spec", "rules"), func(rule model.Path) model.Condition {
		return model.Regex(rule.Field("host"), model.Text(`[^*]+`))
	}))
	rules[0].Advice = "give each rule a host without a wildcard"
	return rules
}

// ingresses are the kinds of the templates that ask for the group too.
func (k *constraint) ingresses() []string {
	k.others = ignoresOthers
	if slices.ContainsFunc(k.match.kinds, func(e kindEntry) bool { return slices.Contains(e.groups, "extensions") }) {
		return []string{"Ingress", "extensions/v1beta1/Ingress"}
	}
	return []string{"Ingress"}
}

func httpsOnly(k *constraint) []model.Rule {
	return one(requiring(model.All(
		is(model.Object("metadata", "annotations", "kubernetes.io/ingress.allow-http"), "false"),
		model.Any(model.Truth(k.Get("tlsOptional").Bool()), model.CountMin(model.Object("spec", "tls"), model.Int(1))),
	), k.ingresses()...))
}

func blockEndpointEditing(*constraint) []model.Rule {
	r := requiring(model.EveryWhere(model.Object("rules"), func(rule model.Path) (where, require model.Condition) {
		return model.Contains(rule.Field("resources"), model.Text("endpoints")),
			model.Every(rule.Field("verbs"), func(verb model.Path) model.Condition {
				return model.Not(among(verb, []string{"create", "patch", "update"}))
			})
	}), "ClusterRole", "Role")
	r.Match.Names = []string{"system:aggregate-to-edit"}
	return one(r)
}

func disallowAnonymous(k *constraint) []model.Rule {
	banned := []string{"system:anonymous", "system:unauthenticated"}
	if k.Get("disallowAuthenticated").Bool() {
		banned = append(banned, wellknown.AuthenticatedGroup)
	}
	r := requiring(model.Every(model.Object("subjects"), func(subject model.Path) model.Condition {
		return model.Not(among(subject.Field("name"), banned))
	}), "ClusterRoleBinding", "RoleBinding")
	r.Except = []model.Exception{{Selector: model.Selector{Where: among(model.Object("roleRef", "name"), k.Get("allowedRoles").Texts())}}}
	return one(r)
}

func replicaLimits(k *constraint) []model.Rule {
	replicas := model.Object("spec", "replicas")
	scaled := requiring(inRanges(k.Get("ranges"), "min_replicas", "max_replicas", replicas, replicas))
	other := scaled // the template refuses whatever has a spec and no replicas
	other.Match.Where, k.others = model.Present(model.Object("spec")), ignoresOthers
	for _, t := range k.targets(k.match) {
		if t.Builtin() && t.Scalable() || t.Subresource != "" {
			scaled.Match.Kinds = append(scaled.Match.Kinds, t)
		} else {
			other.Match.Kinds, k.expected = append(other.Match.Kinds, t), []string{"unknown-field"}
		}
	}
	return slices.DeleteFunc([]model.Rule{scaled, other}, func(r model.Rule) bool { return r.Match.Kinds == nil })
}

func noUpdateServiceAccount(k *constraint) (rules []model.Rule) {
	k.others = refusesOthers
	user, groups := model.Request("userInfo"), k.Get("allowedGroups").Texts()
	allowed := model.Any(among(user.Field("username"), k.Get("allowedUsers").Texts()),
		model.Some(user.Field("groups"), func(group model.Path) model.Condition { return among(group, groups) }))
	for _, kinds := range [][]string{{"Pod"}, {"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job"}, {"CronJob"}} {
		fields := slices.Concat(map[string][]string{"Deployment": {"spec", "template"}, "CronJob": {"spec", "jobTemplate", "spec", "template"}}[kinds[0]], []string{"spec", "serviceAccountName"})
		now, before := model.Object(fields...), model.Old(fields...)
		r := requiring(model.All(model.Present(now), model.Present(before), model.Any(model.Equals(now, model.Ref(before)), allowed)), kinds...)
		r.Match.Operations = target.Update
		rules = append(rules, r)
	}
	return rules
}

func verifyDeprecatedAPI(k *constraint) (rules []model.Rule) {
	k.others, k.expected = ignoresOthers, []string{"never-fires"}
	release := k.Get("k8sVersion").Required().Scalar()
	for _, entry := range k.Get("kvs").Items() {
		old := target.Of(entry.Get("deprecatedAPI").Required().Text(), "")
		message := old.APIVersion() + " is deprecated in Kubernetes " + release
		if successor := entry.Get("targetAPI").Required().Text(); successor != "None" {
			message += ": use " + successor
		}
		r := model.Rule{Verb: model.Deny{Message: model.Text(message)}}
		r.Match.Where = model.All(is(model.Request("requestKind", "group"), old.Group), sentAs(old.Version))
		for _, kind := range entry.Get("kinds").Texts() {
			found, err := k.resolve(old.Group, old.Version, kind)
			entry.Refuse(err)
			r.Match.Kinds = append(r.Match.Kinds, found...)
		}
		if r.Match.Kinds != nil {
			rules = append(rules, r)
		}
	}
	return rules
}

// sentAs is needed since the API server converts a kind's other versions for Usher, and not for Gatekeeper.
func sentAs(version string) model.Condition {
	return is(model.Request("requestKind", "version"), version)
}

func automountToken(*constraint) []model.Rule {
	setting := model.Pod("spec", "automountServiceAccountToken")
	r := requiring(model.Any(model.Equals(setting, model.Bool(false)), model.All(model.Absent(setting),
		model.Every(model.Container("volumeMounts"), func(mount model.Path) model.Condition {
			return model.Not(is(mount.Field("mountPath"), "/var/run/secrets/kubernetes.io/serviceaccount"))
		}))), "Pod")
	r.Match.ContainerTypes = podview.Init | podview.Sidecar | podview.Regular
	return onCreate(r)
}

func disallowInteractive(k *constraint) []model.Rule {
	return one(k.onContainers(notTrue(model.Container("stdin")), notTrue(model.Container("tty"))))
}

func requiredProbes(k *constraint) []model.Rule {
	types := k.Get("probeTypes").Texts()
	r := requiring(model.All(slice.Map(k.Get("probes").Texts(), func(probe string) model.Condition {
		return model.Any(slice.Map(types, func(field string) model.Condition { return model.Present(model.Container(probe, field)) })...)
	})...), "Pod")
	r.Match.ContainerTypes = podview.Regular
	return onCreate(r)
}
