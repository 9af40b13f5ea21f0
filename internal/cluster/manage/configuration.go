package manage

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	registration "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/install/certset"
)

// termsAnnotation records which namespaceSelector terms came from the policy. Any
// other term is the platform's, which would put it back if it were removed.
const termsAnnotation = "usher.internal/own-selector-terms"

// entry stands for both kinds of webhook entry: a validating one only lacks reinvocationPolicy.
type entry = registration.MutatingWebhook

type term = metav1.LabelSelectorRequirement

// configuration is a webhook configuration of either kind.
type configuration struct {
	object
	Webhooks []entry `json:"webhooks"`
}

func (c configuration) entry(name string) (entry, bool) {
	if i := slices.IndexFunc(c.Webhooks, func(e entry) bool { return e.Name == name }); i >= 0 {
		return c.Webhooks[i], true
	}
	return entry{}, false
}

func trustOf(live []configuration, now time.Time) trust {
	var t trust
	for _, c := range live {
		for _, e := range c.Webhooks {
			t = append(t, certset.ParseAuthorities(e.ClientConfig.CABundle, now))
		}
	}
	return t
}

// repair returns a patch that gives live the wanted entries, and whether live needs it.
// Until the server is reachable, it adds no entry but the watchdog's, which cannot fail a request.
func repair(live, wanted configuration, bundle []byte, reachable bool) (patch configuration, needed bool, err error) {
	var ownBefore map[string][]term
	_ = json.Unmarshal([]byte(live.Metadata.Annotations[termsAnnotation]), &ownBefore) // absent at first

	patch = configuration{object: live.ifUnchanged()}
	own := map[string][]term{}
	for _, want := range wanted.Webhooks {
		have, registered := live.entry(want.Name)
		if !registered && !reachable && !isWatchdog(want) {
			continue
		}
		want = withDefaults(want)
		want.ClientConfig.CABundle = bundle
		own[want.Name] = want.NamespaceSelector.MatchExpressions
		if have.NamespaceSelector != nil {
			want.NamespaceSelector.MatchExpressions = mergeTerms(have.NamespaceSelector.MatchExpressions, ownBefore[want.Name], own[want.Name])
		}
		patch.Webhooks = append(patch.Webhooks, want)
	}

	record, err := json.Marshal(own, json.Deterministic(true))
	patch.Metadata.Annotations = map[string]string{termsAnnotation: string(record)}
	maps.Copy(patch.Metadata.Annotations, wanted.Metadata.Annotations)
	same := equality.Semantic.DeepEqual(patch.Webhooks, live.Webhooks)
	for key, value := range patch.Metadata.Annotations {
		same = same && live.Metadata.Annotations[key] == value
	}
	return patch, !same, err
}

// changedByAKS reports whether AKS has added its terms, as it does to a configuration that lacks the annotation against that.
func (c configuration) changedByAKS() bool {
	return slices.ContainsFunc(c.Metadata.ManagedFields, func(claim metav1.ManagedFieldsEntry) bool { return claim.Manager == "admissionsenforcer" })
}

// withoutTermsOfAKS returns a copy. A policy's own term on such a label is put back by [repair].
func withoutTermsOfAKS(c configuration) configuration {
	c.Webhooks = slices.Clone(c.Webhooks)
	for i, e := range c.Webhooks {
		if selector := e.NamespaceSelector.DeepCopy(); selector != nil {
			selector.MatchExpressions = slices.DeleteFunc(selector.MatchExpressions, func(t term) bool {
				return t.Key == "control-plane" || t.Key == "kubernetes.azure.com/managedby"
			})
			c.Webhooks[i].NamespaceSelector = selector
		}
	}
	return c
}

// withBundle returns a patch that changes only the caBundle of the live entries, and whether they need it.
func withBundle(live configuration, bundle []byte) (patch configuration, needed bool) {
	patch = configuration{live.ifUnchanged(), slices.Clone(live.Webhooks)}
	for i := range patch.Webhooks {
		needed = needed || !bytes.Equal(patch.Webhooks[i].ClientConfig.CABundle, bundle)
		patch.Webhooks[i].ClientConfig.CABundle = bundle
	}
	return patch, needed
}

// mergeTerms keeps the live order, so that a platform that puts its terms first sees no change either.
func mergeTerms(live, ownBefore, own []term) []term {
	has := func(terms []term, t term) bool {
		return slices.ContainsFunc(terms, func(other term) bool { return equality.Semantic.DeepEqual(t, other) })
	}
	merged := slices.DeleteFunc(slices.Clone(live), func(t term) bool { return has(ownBefore, t) && !has(own, t) })
	for _, t := range own {
		if !has(merged, t) {
			merged = append(merged, t)
		}
	}
	return merged
}

// withDefaults returns a copy with what the API server would fill in, so that it compares equal once stored.
func withDefaults(e entry) entry {
	e = *e.DeepCopy()
	if e.ObjectSelector == nil {
		e.ObjectSelector = &metav1.LabelSelector{}
	}
	return e
}
