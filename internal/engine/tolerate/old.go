package tolerate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/wellknown"
	"github.com/usher/usher/internal/text/patch"
)

// excuseOld lets through what the stored object had too.
func (c Check) excuseOld(ctx context.Context, denials []Denial) error {
	isNew := c.newCode()
	if c.Call.Kind.Group == wellknown.RBACGroup {
		isNew = newGrant(c.Object, c.Call.OldObject)
	}
	var open []*Denial
	for i := range denials {
		if !slices.ContainsFunc(denials[i].Faults, func(f Fault) bool { return f.Demand == "" || isNew(f.At) }) {
			open = append(open, &denials[i])
		}
	}
	if len(open) == 0 {
		return nil
	}
	// Each old fault excuses one new one. The worst meets the worst.
	slices.SortStableFunc(open, func(a, b *Denial) int { return cmp.Compare(b.Faults[0].Excess, a.Faults[0].Excess) })
	excuse := allowedSince + "this update makes it no worse"
	if c.CoversNewPods {
		excuse += ", but new Pods like this are refused"
	}
	excuseBy := func(earlier oldFaults) {
		open = slices.DeleteFunc(open, func(d *Denial) bool {
			if earlier.take(ctx, d.Faults) {
				d.Excuse = excuse
			}
			return d.Excuse != ""
		})
	}
	stored, err := c.faultsOf(ctx, c.Call.OldObject)
	if excuseBy(stored); err != nil || len(open) == 0 || c.Mutates {
		return cmp.Or(err, ctx.Err())
	}
	// What the mutations bring about is not this update's fault either.
	mutated, err := c.Call.MutatedOldObject(ctx)
	if err != nil || mutated == c.Call.OldObject {
		return err
	}
	brought, err := c.faultsOf(ctx, mutated)
	for id := range stored {
		delete(brought, id)
	}
	excuseBy(brought)
	return cmp.Or(err, ctx.Err())
}

// newCode returns a test for the values where the update brings in code that has not run
// before. A fault there is new, even if the stored object had one like it.
func (c Check) newCode() func(*patch.Document) bool {
	req := c.Call.Request
	replaced := map[*patch.Document]bool{}
	if podview.IsWorkload(req) {
		templates, _ := podview.Templates(req)
		for _, template := range templates {
			replaced[podview.In(c.Object, template)] = podview.TemplateChanging(template)
		}
		replaced[c.Future] = podview.TemplateChanging(req)
		return func(at *patch.Document) bool {
			for at != nil && !replaced[at] {
				at = at.Parent()
			}
			return at != nil
		}
	}
	pod := podview.In(c.Object, req)
	if pod != nil {
		stored := podview.ByName(req.OldObject)
		for _, container := range podview.Containers(pod) {
			if old := stored[container.Get("name").Text()]; old == nil || !old.Get("image").Equal(container.Get("image")) {
				replaced[container] = true
			}
		}
	}
	return func(at *patch.Document) bool {
		if len(replaced) == 0 {
			return false
		}
		for d := at; d != nil; d = d.Parent() {
			if podview.IsContainerList(d.Parent().Name()) {
				return replaced[d]
			}
		}
		return isWithin(at, pod.Get("spec")) // the new code gets what the whole Pod has
	}
}

func isWithin(d, ancestor *patch.Document) bool {
	for d != nil && d != ancestor {
		d = d.Parent()
	}
	return d != nil
}

// oldFaults has the excess of each fault of a stored object, the worst first.
type oldFaults map[identity][]float64

func (c Check) faultsOf(ctx context.Context, stored *patch.Document) (oldFaults, error) {
	if !c.Call.Selects(stored) && c.Call.Selects(c.Object) {
		return nil, nil // it was never judged, so a label must not bring its faults in
	}
	denials, err := c.Replay(stored)
	found := oldFaults{}
	for _, denial := range denials {
		for _, f := range denial.Faults {
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return nil, err
			}
			id := f.identity()
			found[id] = append(found[id], f.Excess)
		}
	}
	for _, excesses := range found {
		slices.SortFunc(excesses, func(a, b float64) int { return cmp.Compare(b, a) })
	}
	return found, err
}

// take uses up an old fault for each of these, if there is one that was no better.
func (old oldFaults) take(ctx context.Context, faults []Fault) bool {
	for _, f := range faults {
		if ctx.Err() != nil {
			return false
		}
		id := f.identity()
		if len(old[id]) == 0 || f.Excess > old[id][0] {
			return false
		}
		old[id] = old[id][1:]
	}
	return true
}

// An identity is a digest of a fault's demand, field and values. It leaves out positions in lists.
type identity [sha256.Size]byte

func (f Fault) identity() identity {
	field := fieldpath.Path{Root: f.Field.Root, Steps: slices.Clone(f.Field.Steps)}
	for i := range field.Steps {
		if field.Steps[i].Kind == fieldpath.Index {
			field.Steps[i].Kind = fieldpath.Every
		}
	}
	text := []byte(f.Demand + "\n" + field.String())
	for _, value := range f.Values {
		text = append(append(text, '\n'), value.JSON()...)
	}
	return sha256.Sum256(text)
}
