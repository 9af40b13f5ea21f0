package convert

import (
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/internal/kube/hooklimit"
)

// included returns those of the namespaces that Usher leaves out which the source covers, or selects by name.
func included(part model.Rule) []string {
	return slices.DeleteFunc(hooklimit.LeftOutNamespaces(), func(name string) bool {
		return part.Scope.RulesOut(name) || !slices.Contains(part.Scope.IncludeNamespaces, name) && !part.NamesNamespace(name)
	})
}

// spareSystem leaves out a namespace in which failing closed could keep the cluster from starting,
// but not for a rule that selects it by name. It reports whether there was any to leave out.
func (p *Policy) spareSystem(complaints []complaint) (spared bool) {
	for _, c := range complaints {
		if c.id != "system-pods" && c.id != "system-leases" {
			continue
		}
		for _, r := range p.blamed(c) {
			for i := range r.Parts {
				part := &r.Parts[i]
				at := slices.IndexFunc(part.Scope.IncludeNamespaces, func(name string) bool { return strings.Contains(c.message, name) && !part.NamesNamespace(name) })
				if at < 0 || !p.Documents[c.document].Has(part.Name) {
					continue
				}
				r.Notes = append(r.Notes, "these no longer cover "+part.Scope.IncludeNamespaces[at]+", where a webhook that fails closed can keep the cluster from starting; "+
					"to cover it, add it to includeNamespaces in a copy with failurePolicy: Ignore (docs/policy/scope.md)")
				part.Scope.IncludeNamespaces, spared = slices.Delete(slices.Clone(part.Scope.IncludeNamespaces), at, at+1), true
			}
		}
	}
	return spared
}
