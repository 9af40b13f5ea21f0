package parse

import (
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/yamlform"
)

func (d document) lookups(entries yamlform.Value) []*tree.Lookup {
	var all []*tree.Lookup
	for as, v := range entries.Entries() {
		v.Keys("kind", "namespace", "name", "where")
		l := &tree.Lookup{At: v.Position(), As: as, Namespace: v.Get("namespace").Text(), Name: scope{}.text(v.Get("name")), Where: scope{inOther: true}.where(v.Get("where"))}
		if kind := v.Get("kind").Required(); kind.Exists() {
			l.Kind = d.target(kind)
		}
		if at := v.Get("namespace"); at.IsScalar() && l.Namespace != terms.AnyNamespace && len(validation.IsDNS1123Label(l.Namespace)) > 0 {
			at.Fail(`namespace is one namespace's name, or "*" for all: leave it out for the request's`)
		}
		if at := v.Get("name"); at.IsScalar() && len(l.Name) == 0 {
			at.Fail("name is empty: leave it out for a list")
		}
		all = append(all, l)
	}
	return all
}
