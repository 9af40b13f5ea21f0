package gatekeeper

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/text/yamldoc"
)

// units are those that the templates can read. They refuse an amount with another, and ignore such a bound.
func units(resource string) string {
	if resource == "cpu" {
		return "m?"
	}
	return "([kmMGTPE]|[KMGTPE]i)?"
}

func amountOf(side, resource string) model.Path { return model.Container("resources", side, resource) }

func readable(side, resource string) model.Condition {
	return model.Regex(amountOf(side, resource), model.Text("[0-9.]+"+units(resource)))
}

// bounded requires an amount that is at most the parameter of its name.
func (k *constraint) bounded(side, resource string) model.Condition {
	parameter := k.Get(resource)
	switch most := parameter.Scalar(); {
	case regexp.MustCompile(`^\d+(\.\d+)?` + units(resource) + `$`).MatchString(most):
		return model.All(readable(side, resource), model.Max(amountOf(side, resource), model.Text(most)))
	case parameter.Exists() && (parameter.Tag() != yamldoc.Str || strings.HasSuffix(most, "m")):
		parameter.Refuse(source.Invalid("%s is no amount", parameter.Path()))
	}
	return readable(side, resource)
}

func containerLimits(k *constraint) []model.Rule {
	cpu := k.bounded("limits", "cpu")
	asked := k.Get("cpu").Exists() && k.Get("cpu").Scalar() != "-1"
	return one(k.onContainers(model.Implies(model.Truth(asked), cpu), k.bounded("limits", "memory")))
}

func containerRequests(k *constraint) []model.Rule {
	return one(k.onContainers(k.bounded("requests", "cpu"), k.bounded("requests", "memory")))
}

func ephemeralStorageLimit(k *constraint) []model.Rule {
	return onCreate(k.onContainers(k.bounded("limits", "ephemeral-storage")))
}

func requiredResources(k *constraint) []model.Rule {
	var all []model.Condition
	for _, side := range []string{"requests", "limits"} {
		for _, item := range k.Get(side).Items() {
			all = append(all, model.Min(amountOf(side, item.Required().OneOf("cpu", "memory")), model.Int(0))) // present would not take a limit of 0
		}
	}
	return one(k.onContainers(all...))
}

func containerRatios(k *constraint) []model.Rule {
	rules := one(k.onContainers(readable("requests", "cpu"), readable("requests", "memory"), readable("limits", "cpu"), readable("limits", "memory")))
	ratios := model.Amounts{"cpu": ratio(k.Get("ratio")), "memory": ratio(k.Get("ratio"))}
	if own := ratio(k.Get("cpuRatio")); own != "" {
		ratios["cpu"] = own
	}
	if ratios["memory"] == "" { // the template then reads no cpuRatio either
		return rules
	}
	k.notes = append(k.notes, "maxRatio also judges the resources that a Pod has as a whole, which K8sContainerRatios does not")
	for _, resource := range []string{"cpu", "memory"} {
		r := k.onContainers()
		r.Name, r.Verb = k.object.Name+"-"+resource, model.RequireResources{MaxRatio: model.Amounts{resource: ratios[resource]}}
		r.Match.Where = model.Above(amountOf("limits", resource), model.Int(0)) // to maxRatio, 0 is no limit
		rules = append(rules, r)
	}
	return rules
}

func ratio(parameter *source.Node) string {
	text := parameter.Scalar()
	if _, err := strconv.ParseFloat(text, 64); parameter.Exists() {
		parameter.Refuse(err)
	}
	return text
}
