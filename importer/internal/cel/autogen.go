package cel

import (
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
)

// Kyverno makes a rule for workloads by replacing text, and so it misses object.?spec. These do the same, each as one kind of policy does.

func templateOf(kind target.Target) string {
	names, _ := podview.Path(kind.Group, kind.Kind)
	return strings.Join(names, ".")
}

func ruleAutogen(kind target.Target) func(string) string {
	words := regexp.MustCompile(`(object|oldObject)\.(spec|metadata)`)
	return func(text string) string { return words.ReplaceAllString(text, "$1."+templateOf(kind)+".$2") }
}

// validatingAutogen leaves the namespace alone.
func validatingAutogen(kind target.Target) func(string) string {
	words := regexp.MustCompile(`(object|oldObject)\.(spec|metadata)(\.namespace\b)?`)
	return func(text string) string {
		return words.ReplaceAllStringFunc(text, func(found string) string {
			if strings.HasSuffix(found, ".namespace") {
				return found
			}
			return strings.Replace(found, ".", "."+templateOf(kind)+".", 1)
		})
	}
}

// mutatingAutogen also wraps an apply configuration, if that starts with its object and so is no more than that.
func mutatingAutogen(kind target.Target) func(string) string {
	words := regexp.MustCompile(`\b(object|oldObject|Object)\.(spec|metadata\.labels|metadata\.annotations)`)
	object := regexp.MustCompile(`(?s)^\s*Object\s*\{(.*)\}\s*$`)
	return func(text string) string {
		text = words.ReplaceAllString(text, "$1."+templateOf(kind)+".$2")
		content := object.FindStringSubmatch(text)
		if content == nil {
			return text
		}
		name, opening, closing := "Object", "Object{", "}"
		for field := range strings.SplitSeq(templateOf(kind), ".") {
			name += "." + field
			opening, closing = opening+field+": "+name+"{", closing+"}"
		}
		return opening + content[1] + closing
	}
}

// generated adds the workloads that a policy for Pods alone is also run for.
func (c *Converter) generated(set resources, controllers *source.Node, own []audience, rewrite func(target.Target) func(string) string) (more []audience) {
	known := []string{"deployments", "statefulsets", "daemonsets", "replicasets", "jobs", "cronjobs"}
	chosen := controllers.Texts()
	if !controllers.Exists() {
		chosen = known
	}
	if len(set.rules) != 1 || set.objectSelector != nil || set.exclusions != nil {
		return nil
	}
	if r := set.rules[0]; r.names != nil || !slices.Equal(slices.Concat(r.groups, r.versions, r.resources), []string{"", "v1", "pods"}) {
		return nil
	}
	for _, name := range chosen {
		if !slices.Contains(known, name) {
			controllers.Refuse(source.Because("autogen names a controller that is not built in", source.Hand).About("%s", name))
			continue
		}
		group := "apps"
		if strings.HasSuffix(name, "jobs") {
			group = "batch"
		}
		kinds, _ := c.in.Kinds.OfResource(group, "v1", name, "") // they are built in
		for _, a := range own {
			more = append(more, audience{kind: kinds[0], operation: a.operation, autogen: rewrite(kinds[0])})
		}
	}
	return more
}
