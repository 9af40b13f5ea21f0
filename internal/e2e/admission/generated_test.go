//go:build e2e

package admission_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// A kindEdit is an edit to each object of a kind that has an owner.
type kindEdit struct {
	kind target.Target
	edit
}

// everyEdit lists edits to each field that owned objects have or could have. It leaves out those that make any such
// object invalid, and those by which a rule asks a Job for another number of Pods.
func (c controllers) everyEdit(t *testing.T, namespace string) (all []kindEdit) {
	for _, kind := range ownedKinds() {
		objects := c.list(t, kind, namespace)
		edits := additions(t, kind)
		for _, object := range objects {
			edits = append(edits, editsOf(object)...)
		}
		slices.SortFunc(edits, func(a, b edit) int { return strings.Compare(a.String(), b.String()) })
		for _, e := range slices.CompactFunc(edits, func(a, b edit) bool { return a.String() == b.String() }) {
			asksForPods := kind.Kind == "Job" && slices.ContainsFunc([]string{"parallelism", "completions", "suspend", "managedBy", "activeDeadlineSeconds", "ttlSecondsAfterFinished"},
				func(field string) bool { return e.path.HasPrefix("spec", field) })
			// What is in a template comes up again in its Pods.
			inTemplate := len(e.path.Steps) > 4 && e.path.HasPrefix("spec", "template", "spec") || len(e.path.Steps) > 1 && e.path.HasPrefix("data")
			inToken := e.path.HasPrefix("spec", "containers") && strings.Contains(e.path.String(), "volumeMounts") // which the API server mounts again
			invalid := func(object *patch.Document) bool {
				return (kind.Kind == "Pod" || object.Get("metadata", "ownerReferences") != nil) && !isValid(t, c.Cluster, kind, namespace, e.on(t, asNew(object)))
			}
			if !asksForPods && !inTemplate && !inToken && !slices.ContainsFunc(objects, invalid) {
				all = append(all, kindEdit{kind, e})
			}
		}
	}
	return all
}

// asNew takes out of a Job what the API server generates for one.
func asNew(object *patch.Document) *patch.Document {
	if object = object.Clone(); object.Get("spec", "manualSelector") != nil {
		object.Remove("spec", "selector")
		object.Get("spec", "template", "metadata", "labels").RemoveFunc(func(label *patch.Document) bool { return label.Name() != "app" })
	}
	return object
}

// additions are edits to what the objects lack.
func additions(t *testing.T, kind target.Target) (edits []edit) {
	add := func(verb, path, value string) {
		parsed, err := fieldpath.Parse(path)
		require.NoError(t, err)
		edits = append(edits, edit{verb, parsed, value})
	}
	spec, _ := podschema.Of(kind.Group, kind.Version, kind.Kind).Member("spec")
	for _, name := range spec.Members() {
		member, _ := spec.Member(name)
		if value, scalar := map[podschema.Shape]string{podschema.String: `"node-a"`, podschema.Int: "7", podschema.Bool: "true"}[member.Shape()]; scalar {
			add("set", "spec."+name, value)
		}
	}
	add("set", "metadata.labels", `{"only":"this"}`)
	add("set", "metadata.labels.canary", `"yes"`)
	add("set", "metadata.labels.zone", `"far"`)
	add("set", "metadata.annotations", `{"only":"this"}`)
	add("set", "metadata.finalizers", `["example.com/a"]`)
	add("append", "metadata.finalizers", `"example.com/b"`)
	add("append", "metadata.finalizers", `"batch.kubernetes.io/job-tracking"`)
	if kind.Kind == "Pod" {
		const required, term = "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution", `{"matchExpressions":[{"key":"a","operator":"Exists"}]}`
		add("set", required, `{"nodeSelectorTerms":[`+term+`]}`)
		add("append", required+".nodeSelectorTerms", term)
		add("append", "spec.tolerations", `{"key":"spot","operator":"Exists"}`)
		add("append", "spec.volumes", `{"name":"more","emptyDir":{}}`)
		add("remove", "spec.volumes[name=data]", "")
		for _, policy := range []string{"Always", "OnFailure", "Never"} {
			add("set", "spec.restartPolicy", `"`+policy+`"`)
		}
	}
	return edits
}

// generatedRules spreads the edits over namespaces. It returns the rules, and those of each namespace in words.
func generatedRules(edits []kindEdit) (rules string, cases map[string]string) {
	const seed, rulesInACase = 20, 5
	rand.New(rand.NewPCG(seed, seed)).Shuffle(len(edits), func(i, j int) { edits[i], edits[j] = edits[j], edits[i] })
	cases = map[string]string{}
	for i, e := range edits {
		namespace := fmt.Sprint("case-", i/rulesInACase)
		rule := fmt.Sprintf("- {name: r%d, match: {kinds: [%s], namespaces: [%s], where: [{path: metadata.ownerReferences, present: true}]}, %s}\n", i, e.kind, namespace, e.edit)
		rules, cases[namespace] = rules+rule, cases[namespace]+rule
	}
	return rules, cases
}
