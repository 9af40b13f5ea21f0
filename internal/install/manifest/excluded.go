package manifest

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/usher/usher/internal/kube/wellknown"
)

// excludedAnnotation tells a managing server the install's Excluded namespaces. It is on the
// Deployment, not in the Pods' arguments, so that old and new replicas never disagree about it.
const excludedAnnotation = "usher.internal/exclude-namespaces"

// Namespaces is a set of names. As a flag it can be repeated, and takes a list with commas.
type Namespaces []string

// ExcludedBy returns the namespaces that a Deployment's annotations exclude.
// It passes over what cannot be a namespace's name, and so would exclude nothing.
func ExcludedBy(annotations map[string]string) (excluded Namespaces) {
	for name := range strings.SplitSeq(annotations[excludedAnnotation], ",") {
		_ = excluded.Set(name)
	}
	return excluded
}

func (n Namespaces) String() string { return strings.Join(n, ",") }

// Set adds the names in a list.
func (n *Namespaces) Set(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if err := checkNamespace(name); err != nil {
			return err
		}
		if i, found := slices.BinarySearch(*n, name); !found {
			*n = slices.Insert(*n, i, name)
		}
	}
	return nil
}

func checkNamespace(name string) error {
	if problems := validation.IsDNS1123Label(name); len(problems) > 0 {
		return fmt.Errorf("the namespace %q is not valid: %s", name, problems[0])
	}
	return nil
}

// LeaveOutOf adds a term to a namespace selector.
func (n Namespaces) LeaveOutOf(selector *metav1.LabelSelector) {
	if len(n) > 0 {
		selector.MatchExpressions = append(selector.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: wellknown.NamespaceNameLabel, Operator: metav1.LabelSelectorOpNotIn, Values: n})
	}
}
