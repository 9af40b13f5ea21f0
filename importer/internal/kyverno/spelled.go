package kyverno

import (
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

// spelledKinds are the custom kinds that a policy itself makes known: a URL has the group and the plural, and its kinds or its subject have the name.
func spelledKinds(top *source.Node) (kinds []target.Target) {
	names := regexp.MustCompile(`\b[A-Z]\w*`).FindAllString(top.Get("metadata", "annotations", "policies.kyverno.io/subject").Text(), -1)
	var urls []string
	for _, rule := range top.Get("spec", "rules").Items() {
		for _, d := range descriptions(rule) {
			for _, kind := range d.Get("kinds").Texts() {
				names = slices.Insert(names, 0, parseKind(kind).kind)
			}
		}
		for _, entry := range rule.Get("context").Items() {
			urls = append(urls, entry.Get("apiCall", "urlPath").Text())
		}
	}
	for _, url := range urls {
		parts := regexp.MustCompile(`^/apis/([-a-z0-9.]+/\w+)/(?:namespaces/[^/]+/)?(\w+)`).FindStringSubmatch(url)
		i := slices.IndexFunc(names, func(name string) bool {
			return parts != nil && target.Of(parts[1], name).Resource == strings.ToLower(parts[2])
		})
		if i >= 0 {
			kinds = append(kinds, target.Of(parts[1], names[i]))
		}
	}
	return kinds
}
