package cel

import (
	"slices"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/importer/internal/cel/symbolic"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

// An expression knows where it was written.
type expression struct {
	text string
	node *source.Node
}

func readExpression(n *source.Node) expression { return expression{n.Required().Text(), n} }

func readConditions(list *source.Node) (all []expression) {
	for _, item := range list.Items() {
		item.Get("name").Text()
		all = append(all, readExpression(item.Get("expression")))
	}
	return all
}

func readVariables(list *source.Node) (all []symbolic.Variable) {
	for _, item := range list.Items() {
		v := symbolic.Variable{Name: item.Get("name").Required().Text(), Expression: item.Get("expression").Required().Text()}
		if slices.ContainsFunc(all, func(earlier symbolic.Variable) bool { return earlier.Name == v.Name }) {
			item.Refuse(source.Invalid("two variables are named %s", v.Name))
		}
		all = append(all, v)
	}
	return all
}

// A program is the CEL of a policy or a rule, with what its engine makes of it.
type program struct {
	engine      symbolic.Engine
	variables   []symbolic.Variable
	conditions  []expression
	validations []validation
	mutations   []mutation
	exceptions  []exception
	params      params
	// These say whether a request is admitted when a match condition fails, and when a validation does.
	skipsOnError, passesOnError bool
}

// An audience is the requests for one kind and operation that a policy selects.
type audience struct {
	kind      target.Target
	operation target.Operations
	// narrow, if set, says which of those.
	narrow func(*symbolic.Evaluator) *formula.Formula
	// autogen, if set, is how Kyverno rewrites an expression about a Pod for this kind.
	autogen func(string) string
}
