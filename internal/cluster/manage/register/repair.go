package register

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/cluster/manage/own"
)

// termsAnnotation records which namespaceSelector terms came from the policy. Any
// other term is the platform's, which would put it back if it were removed.
const termsAnnotation = "usher.internal/own-selector-terms"

type term = metav1.LabelSelectorRequirement

// repair returns a patch that gives live the wanted entries, and whether live needs it.
// Until the server is reachable, it adds no entry but the watchdog's, which cannot fail a request.
func repair(live, wanted own.Configuration, bundle []byte, reachable bool) (patch own.Configuration, needed bool) {
	var ownBefore map[string][]term
	_ = json.Unmarshal([]byte(live.Metadata.Annotations[termsAnnotation]), &ownBefore) // absent at first

	patch = own.Configuration{Object: live.IfUnchanged(), Webhooks: []own.Entry{}} // nil would be left out of the patch
	ownNow := map[string][]term{}
	for _, want := range wanted.Webhooks {
		at := slices.IndexFunc(live.Webhooks, func(e own.Entry) bool { return e.Name == want.Name })
		if at < 0 && !reachable && !own.IsWatchdog(want) {
			continue
		}
		want = *want.DeepCopy()
		want.ObjectSelector = cmp.Or(want.ObjectSelector, &metav1.LabelSelector{}) // as it will be stored
		want.ClientConfig.CABundle = bundle
		ownNow[want.Name] = want.NamespaceSelector.MatchExpressions
		if at >= 0 && live.Webhooks[at].NamespaceSelector != nil {
			want.NamespaceSelector.MatchExpressions = mergeTerms(live.Webhooks[at].NamespaceSelector.MatchExpressions, ownBefore[want.Name], ownNow[want.Name])
		}
		patch.Webhooks = append(patch.Webhooks, want)
	}

	record, _ := json.Marshal(ownNow, json.Deterministic(true)) // they came as JSON
	patch.Metadata.Annotations = map[string]string{termsAnnotation: string(record)}
	maps.Copy(patch.Metadata.Annotations, wanted.Metadata.Annotations)
	same := equality.Semantic.DeepEqual(patch.Webhooks, live.Webhooks)
	for key, value := range patch.Metadata.Annotations {
		same = same && live.Metadata.Annotations[key] == value
	}
	return patch, !same
}

// changedByAKS reports whether AKS has added its terms, as it does to a configuration that lacks the annotation against that.
func changedByAKS(c own.Configuration) bool {
	return slices.ContainsFunc(c.Metadata.ManagedFields, func(claim metav1.ManagedFieldsEntry) bool { return claim.Manager == "admissionsenforcer" })
}

// withoutTermsOfAKS returns a copy. A policy's own term on such a label is put back by [repair].
func withoutTermsOfAKS(c own.Configuration) own.Configuration {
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
func withBundle(live own.Configuration, bundle []byte) (patch own.Configuration, needed bool) {
	patch = own.Configuration{Object: live.IfUnchanged(), Webhooks: slices.Clone(live.Webhooks)}
	for i := range patch.Webhooks {
		needed = needed || !bytes.Equal(patch.Webhooks[i].ClientConfig.CABundle, bundle)
		patch.Webhooks[i].ClientConfig.CABundle = bundle
	}
	return patch, needed
}

// mergeTerms keeps the live order, so that a platform that puts its terms first sees no change either.
func mergeTerms(live, ownBefore, ownNow []term) []term {
	has := func(terms []term, t term) bool {
		return slices.ContainsFunc(terms, func(other term) bool { return equality.Semantic.DeepEqual(t, other) })
	}
	merged := slices.DeleteFunc(slices.Clone(live), func(t term) bool { return has(ownBefore, t) && !has(ownNow, t) })
	for _, t := range ownNow {
		if !has(merged, t) {
			merged = append(merged, t)
		}
	}
	return merged
}
