package source

import (
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/text/yamldoc"
)

// Text consumes a string. Like the other readers of scalars, it gives the zero value for a node that does not exist.
func (n *Node) Text() string {
	if !n.is("text", yamldoc.Str) {
		return ""
	}
	return n.Take().Value
}

// Scalar consumes text, a number or a boolean, and spells it as the API server would: yes is true, and 0x10 is 16.
func (n *Node) Scalar() string {
	if n.Tag() == yamldoc.Str || !n.is("text, a number or a boolean", yamldoc.Int, yamldoc.Float, yamldoc.Bool) {
		return n.Text()
	}
	text, err := yamldoc.Text(n.Take())
	n.Refuse(err)
	return text
}

// Bool consumes a boolean.
func (n *Node) Bool() bool { return n.is("true or false", yamldoc.Bool) && n.Scalar() == "true" }

// Int consumes a whole number.
func (n *Node) Int() int64 {
	if !n.is("a whole number", yamldoc.Int) {
		return 0
	}
	number, err := strconv.ParseInt(n.Scalar(), 10, 64)
	n.Refuse(err)
	return number
}

// Texts consumes a list of strings.
func (n *Node) Texts() (texts []string) {
	for _, item := range n.Items() {
		texts = append(texts, item.Required().Text())
	}
	return texts
}

// OneOf consumes text that must be among the choices. The first stands for a node that does not exist.
func (n *Node) OneOf(choices ...string) string {
	text := n.Text()
	if slices.Contains(choices, text) {
		return text
	}
	if n.Exists() {
		n.Refuse(Invalid("%s is %q, and not one of %s", n.path, text, strings.Join(choices, ", ")))
	}
	return choices[0]
}

// LabelSelector consumes a selector that Kubernetes would take. It is nil for one that selects everything.
func (n *Node) LabelSelector() *metav1.LabelSelector {
	var selector metav1.LabelSelector
	for key, value := range n.Get("matchLabels").Entries() {
		if selector.MatchLabels == nil {
			selector.MatchLabels = map[string]string{}
		}
		selector.MatchLabels[key] = value.Required().Text()
	}
	for _, term := range n.Get("matchExpressions").Items() {
		selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{
			Key: term.Get("key").Text(), Operator: metav1.LabelSelectorOperator(term.Get("operator").Text()), Values: term.Get("values").Texts(),
		})
	}
	if len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		return nil
	}
	_, err := metav1.LabelSelectorAsSelector(&selector)
	n.Refuse(err)
	return &selector
}
