package evaluate

import (
	"context"
	"iter"
	"slices"

	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/patch"
)

// A pass is one run of a rule over one version of an object.
type pass struct {
	rule   *Rule
	ctx    context.Context
	call   *dispatch.Call
	object *patch.Document
	// predict makes the pod the Pod that a template will become, which future then is.
	predict bool
	future  *patch.Document
	err     error
	ticks   int
	// visitsLeft bounds the values that the conditions within some and every may yet come to, and revisitsLeft those of explaining.
	visitsLeft, revisitsLeft int

	selection
	violations []violation
	faults     int
	// written and writes count the bytes and the values that the pass has produced.
	written, writes int
	memos           *memos
	// lookupMetLines says that a look-up has tried a regex on several lines, and lookupAcrossLines how it reads a dot there.
	lookupMetLines, lookupAcrossLines bool
}

func (r *Rule) newPass(ctx context.Context, call *dispatch.Call, object *patch.Document) *pass {
	return &pass{rule: r, ctx: ctx, call: call, object: object, visitsLeft: maxVisits, revisitsLeft: maxRevisits}
}

func (p *pass) run() {
	if p.selectAll() {
		p.apply()
	}
}

// A binding is what $container and $item stand for, and how hard the rule is on them.
type binding struct {
	container, image, item *patch.Document
	// other is the object that a look-up is considering.
	other *patch.Document
	// named is the item of the innermost some or every.
	named  *namedItem
	role   podview.ContainerType
	action terms.Action
	// partial are the exceptions that hold here, but only for some of the rule's controls.
	partial []*exception
}

// A selection is what a rule applies to.
type selection struct {
	// whole is for what the rule does once, and picks for each container or item.
	whole binding
	picks []binding
	// selected says which actions there were before keepOnly.
	selected [terms.Exempt + 1]bool
	// overflowed says for which actions there were more items than picks can hold.
	overflowed [terms.Exempt]bool
	// skipped tells a trace why nothing was selected.
	skipped string
	// spared tells it which containers and items an exception took out.
	spared []string
}

// keepOnly drops what has another action, and reports whether anything is left.
func (s *selection) keepOnly(action terms.Action) bool {
	s.selected[s.whole.action] = true
	if s.whole.action != action {
		s.whole.action = terms.Exempt
	}
	for _, pick := range s.picks {
		s.selected[pick.action] = true
	}
	if other := func(pick binding) bool { return pick.action != action }; slices.ContainsFunc(s.picks, other) {
		s.picks = slices.DeleteFunc(slices.Clone(s.picks), other) // they may be shared
	}
	return s.selected[action]
}

// bindings yields once for the object, or for each container or item that was picked.
func (p *pass) bindings(level plan.Level) iter.Seq[*binding] {
	return func(yield func(*binding) bool) {
		if level == plan.PerObject {
			_ = p.whole.action == terms.Exempt || yield(&p.whole)
			return
		}
		for i := range p.picks {
			pick := &p.picks[i]
			repeated := level == plan.PerContainer && i > 0 && pick.container == p.picks[i-1].container && pick.image == p.picks[i-1].image
			if !repeated && (p.stopped() || !yield(pick)) {
				return
			}
		}
	}
}

// memos keep what would otherwise be worked out again for every container or item.
type memos struct {
	truths     memo[*plan.Leaf, truth]
	checks     memo[*plan.Leaf, preparedChecks]
	references memo[*plan.Reference, resolved]
	others     memo[*plan.Lookup, answer]
	allowances memo[struct{}, *builtin.Allowance]
	listings   listings
}

func (p *pass) memo() *memos {
	if p.memos == nil {
		p.memos = &memos{}
	}
	return p.memos
}

// A memo keeps each key's latest result. Bindings come in order, so that is enough.
type memo[K comparable, V any] map[K]remembered[V]

type remembered[V any] struct {
	container, item *patch.Document
	visit           int
	value           V
}

// get computes a result that depends on the binding only down to the level given.
func (m *memo[K, V]) get(key K, level plan.Level, at *binding, compute func() V) V {
	var now remembered[V]
	if level >= plan.PerContainer {
		now.container = at.container
	}
	if level >= plan.PerItem {
		now.item = at.item
	}
	if level > plan.PerItem {
		now.visit = at.named.at(level).visit
	}
	if last, ok := (*m)[key]; ok && last.container == now.container && last.item == now.item && last.visit == now.visit {
		return last.value
	}
	now.value = compute()
	if *m == nil {
		*m = memo[K, V]{}
	}
	(*m)[key] = now
	return now.value
}

// narrowerThan reports whether something of this level is the same for the binding's siblings.
func (b *binding) narrowerThan(level plan.Level) bool {
	return b.other != nil || b.named != nil && level < b.named.level || b.item != nil && level < plan.PerItem || b.container != nil && level < plan.PerContainer
}
