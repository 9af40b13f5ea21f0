package audit

import (
	"cmp"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/podview"
)

// An objectID is the same in every version of a kind.
type objectID struct{ group, kind, namespace, name string }

func (id objectID) isPod() bool { return id.group == "" && id.kind == "Pod" }

type named struct {
	id      objectID
	version string
}

func (n named) identity() report.Identity {
	return report.Identity{APIVersion: path.Join(n.id.group, n.version), Kind: n.id.kind, Namespace: n.id.namespace, Name: n.id.name}
}

// wording is a finding without its object. Many objects share one.
type wording struct {
	// key is the same for one fault in a workload, its ReplicaSets and its Pods.
	key                                  string
	rule, field, message, advice, others string
	action                               dispatch.Action
}

type fault struct {
	*wording
	// in is the object that has it, the highest if there are several. It is nil for a Pod
	// that has an owner, which pod then names.
	in         *entry
	pod        string
	line, pods int32
}

// An entry is an object that has a fault, an owner or something that it owns. A Pod that has
// an owner gets none: it is counted on that owner.
type entry struct {
	named
	file     string
	line     int32
	workload bool
	owner    *entry
	faults   []fault
	restart  *restart
}

// A ledger is what an audit remembers. It copies every string that it keeps, since a string
// from an object would keep the object's whole text alive.
type ledger struct {
	entries  map[objectID]*entry
	texts    map[string]string
	wordings map[wording]*wording
	recipes  map[string]*recipe
	// findings is known once it is closed.
	findings int
}

func newLedger() *ledger {
	return &ledger{entries: map[objectID]*entry{}, texts: map[string]string{}, wordings: map[wording]*wording{}, recipes: map[string]*recipe{}}
}

func (l *ledger) text(s string) string {
	kept, known := l.texts[s]
	if !known {
		kept = strings.Clone(s)
		l.texts[kept] = kept
	}
	return kept
}

func (l *ledger) own(id objectID) objectID {
	return objectID{l.text(id.group), l.text(id.kind), l.text(id.namespace), strings.Clone(id.name)}
}

// mostWordings bounds the table by which wordings are shared. Those that recur come early.
const mostWordings = 10_000

func (l *ledger) word(w *wording) *wording {
	if kept := l.wordings[*w]; kept != nil {
		return kept
	}
	kept := &wording{l.text(w.key), l.text(w.rule), l.text(w.field), strings.Clone(w.message), l.text(w.advice), strings.Clone(w.others), w.action}
	if len(l.wordings) < mostWordings {
		l.wordings[*kept] = kept
	}
	return kept
}

func (l *ledger) share(r *recipe) *recipe {
	signature := r.signature()
	if l.recipes[signature] == nil {
		l.recipes[signature] = r
	}
	return l.recipes[signature]
}

// entry makes one for an object that is only known as an owner so far, at the place of what it owns.
func (l *ledger) entry(n named, at *judged) *entry {
	e := l.entries[n.id]
	if e == nil {
		template, _ := podview.Path(n.id.group, n.id.kind)
		e = &entry{named: named{l.own(n.id), l.text(n.version)}, file: at.file, line: int32(at.line), workload: template != nil}
		l.entries[e.id] = e
	}
	return e
}

func (l *ledger) add(j judged) {
	pod := j.id.isPod()
	// What a reference to it says is all that is needed of most objects that have no fault.
	matters := !pod && (j.owner != nil || j.line > 0 || j.workload)
	if len(j.faults) == 0 && j.restart == nil && !matters {
		return
	}
	var e, in *entry
	if pod && j.owner != nil {
		e = l.entry(*j.owner, &j)
	} else {
		e = l.entry(j.named, &j)
		e.file, e.line, e.workload, in = j.file, int32(j.line), j.workload, e
		if j.owner != nil {
			e.adopt(l.entry(*j.owner, &j))
		}
	}
	known := len(e.faults) // an object's own faults differ from one another
	for _, f := range j.faults {
		if f.in = in; pod {
			f.pods = 1
		}
		if i := indexOf(e.faults[:known], f); i >= 0 {
			e.faults[i].pods += f.pods
			continue
		}
		// Most often an owner has come earlier with the same fault, and nothing more need be kept.
		if home := e.home(f); home != e && indexOf(home.faults, f) >= 0 {
			home.faults[indexOf(home.faults, f)].pods += f.pods
			continue
		}
		if f.wording = l.word(f.wording); in == nil {
			f.pod = strings.Clone(j.id.name)
		}
		e.faults = append(e.faults, f)
	}
	e.restart = e.restart.plus(j.restart)
}

// adopt refuses an owner that would close a circle.
func (e *entry) adopt(owner *entry) {
	for above := range owner.lineage() {
		if above == e {
			return
		}
	}
	e.owner = owner
}

// lineage yields the entry and then its owners.
func (e *entry) lineage() iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for at := e; at != nil && yield(at); {
			at = at.owner
		}
	}
}

func (e *entry) top() *entry {
	for e.owner != nil {
		e = e.owner
	}
	return e
}

// indexOf finds a fault's like. A workload's templates may each have it, and then only the message tells which one a Pod has.
func indexOf(faults []fault, like fault) int {
	if stem, first := strings.CutSuffix(like.key, " 1"); first {
		if i := slices.IndexFunc(faults, func(f fault) bool { return f.message == like.message && f.key[:strings.LastIndex(f.key, " ")] == stem }); i >= 0 {
			return i
		}
	}
	return slices.IndexFunc(faults, func(f fault) bool { return f.key == like.key })
}

// home is where a fault is one with its like: in the highest owner that has it too, or
// else in the highest workload. Two Deployments of one operator so keep a fault each.
func (e *entry) home(f fault) *entry {
	home := e
	for above := range e.owner.lineage() {
		i := indexOf(above.faults, f)
		if i >= 0 && above.faults[i].in == above || e.workload && above.workload {
			home = above
		}
	}
	return home
}

// merge prefers the wording of the object itself to an owned one's, and that to a Pod's.
func (e *entry) merge(f fault) {
	i := indexOf(e.faults, f)
	if i < 0 {
		e.faults = append(e.faults, f)
		return
	}
	kept := &e.faults[i]
	if f.pods += kept.pods; kept.in == nil && f.in != nil {
		*kept = f
	}
	kept.pods = f.pods
}

// close moves the faults and restarts to the top owners, and returns them by namespace, kind and name.
func (l *ledger) close() (iter.Seq[*report.Result], []report.Restart) {
	entries := slices.SortedFunc(maps.Values(l.entries), func(a, b *entry) int {
		return cmp.Or(cmp.Compare(a.id.namespace, b.id.namespace), cmp.Compare(a.id.kind, b.id.kind), cmp.Compare(a.id.name, b.id.name), cmp.Compare(a.id.group, b.id.group))
	})
	l.entries, l.wordings, l.texts = nil, nil, nil
	for _, e := range entries {
		e.faults = slices.DeleteFunc(e.faults, func(f fault) bool {
			home := e.home(f)
			if home != e {
				home.merge(f)
			}
			return home != e
		})
	}
	for _, e := range entries {
		if top := e.top(); top != e {
			top.faults, top.restart = append(top.faults, e.faults...), top.restart.plus(e.restart)
			e.faults, e.restart = nil, nil
		}
	}
	var restarts []report.Restart
	for _, e := range entries {
		if l.findings += len(e.faults); e.restart != nil {
			restarts = append(restarts, e.restart.of(e.identity()))
		}
	}
	return func(yield func(*report.Result) bool) {
		for _, e := range entries {
			if len(e.faults) > 0 && !yield(e.result()) {
				return
			}
		}
	}, restarts
}

func (e *entry) result() *report.Result {
	r := &report.Result{File: e.file, Line: int(e.line), Object: e.identity(), Operation: "CREATE"}
	for _, f := range e.faults {
		finding := report.Finding{
			Action: report.Action(f.action.String()), Rule: f.rule, Field: f.field, Line: int(e.line),
			Message: f.message, Advice: f.advice, Others: f.others, Pods: int(f.pods),
		}
		switch f.in {
		case e:
			finding.Line = int(f.line)
		case nil:
			finding.In = "Pod " + f.pod
		default:
			finding.In = f.in.id.kind + " " + f.in.id.name
		}
		r.Findings = append(r.Findings, finding)
	}
	r.Verdict = verdictOf(r.Findings)
	return r
}

// verdictOf is what would become of the object if it were created as it stands.
func verdictOf(findings []report.Finding) report.Verdict {
	if slices.ContainsFunc(findings, func(f report.Finding) bool { return f.Action == report.Deny }) {
		return report.Denied
	}
	return report.Admitted
}
