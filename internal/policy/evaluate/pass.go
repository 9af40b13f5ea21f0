package evaluate

import (
	"context"
	"iter"
	"slices"

	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/policy/analyse"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/patch"
)

// A pass is one run of a rule over one version of an object.
type pass struct {
	rule *rule
	view
	selection
	violations []violation
	faults     int
	// written and writes count the bytes and the values that the pass has produced.
	written, writes int
	memos           *memos
	// lookupMetLines says that a look-up has tried a regex on several lines, and lookupAcrossLines how it reads a dot there.
	lookupMetLines, lookupAcrossLines bool
}

func (r *rule) newPass(ctx context.Context, call *dispatch.Call, object *patch.Document) *pass {
	p, ok := r.spares.Get().(*pass)
	if !ok {
		p = new(pass)
	}
	p.rule, p.view = r, view{ctx: ctx, call: call, way: r.entranceOf(call.Request), object: object, mutating: r.Mutates}
	p.picks = p.firstPicks[:0]
	return p
}

// retire lets the next pass use this one's memory.
func (p *pass) retire() {
	spares := p.rule.spares
	*p = pass{}
	spares.Put(p)
}

func (p *pass) run() {
	if p.selectAll() {
		p.rule.verb.apply(p)
	}
}

// A binding is what $container and $item stand for, and how hard the rule is on them.
type binding struct {
	container, image, item *patch.Document
	// other is the object that a look-up is considering.
	other  *patch.Document
	role   podview.ContainerType
	action dispatch.Action
	// partial are the exceptions that hold here, but only for some of the rule's controls.
	partial []*exception
}

// A selection is what a rule applies to.
type selection struct {
	// whole is for what the rule does once, and picks for each container or item.
	whole binding
	picks []binding
	// firstPicks is the memory for those of a usual pod, and candidates for what is being considered, by level.
	firstPicks [6]binding
	candidates [analyse.PerItem + 1]candidate
	// selected says which actions there were before keepOnly.
	selected [tree.Exempt + 1]bool
	// overflowed says for which actions there were more items than picks can hold.
	overflowed [tree.Exempt]bool
	// skipped tells a trace why nothing was selected.
	skipped string
	// spared tells it which containers and items an exception took out.
	spared []string
}

// keepOnly drops what has another action, and reports whether anything is left.
func (s *selection) keepOnly(action dispatch.Action) bool {
	s.selected[s.whole.action] = true
	if s.whole.action != action {
		s.whole.action = tree.Exempt
	}
	s.picks = slices.DeleteFunc(s.picks, func(pick binding) bool {
		s.selected[pick.action] = true
		return pick.action != action
	})
	return s.selected[action]
}

// bindings yields once for the object, or for each container or item that was picked.
func (p *pass) bindings(level analyse.Level) iter.Seq[*binding] {
	return func(yield func(*binding) bool) {
		if level == analyse.PerObject {
			_ = p.whole.action == tree.Exempt || yield(&p.whole)
			return
		}
		for i := range p.picks {
			pick := &p.picks[i]
			repeated := level == analyse.PerContainer && i > 0 && pick.container == p.picks[i-1].container && pick.image == p.picks[i-1].image
			if !repeated && (p.stopped() || !yield(pick)) {
				return
			}
		}
	}
}

// memos keep what would otherwise be worked out again for every container or item.
type memos struct {
	truths     memo[*leaf, truth]
	checks     memo[*leaf, preparedChecks]
	references memo[*reference, resolved]
	others     memo[*otherObjects, answer]
	allowance  *builtin.Allowance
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
	value           V
}

// get computes a result that depends on the binding only down to the level given.
func (m *memo[K, V]) get(key K, level analyse.Level, at *binding, compute func() V) V {
	var now remembered[V]
	if level >= analyse.PerContainer {
		now.container = at.container
	}
	if level >= analyse.PerItem {
		now.item = at.item
	}
	if last, ok := (*m)[key]; ok && last.container == now.container && last.item == now.item {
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
func (b *binding) narrowerThan(level analyse.Level) bool {
	return b.other != nil || b.item != nil && level < analyse.PerItem || b.container != nil && level < analyse.PerContainer
}
