package convert

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// An Earlier is a file that is in the output folder already.
type Earlier struct {
	// Name is the file's, without its extension.
	Name string
	// Origin is the object that it was imported from, if it was.
	Origin string
	// Policies are the names of its documents.
	Policies []string
}

// names hands out names that are legal and unique.
type names struct {
	illegal  *regexp.Regexp
	fallback string
	taken    map[string]bool
}

func policyNames() names {
	taken := map[string]bool{"default": true, "watchdog": true}
	return names{regexp.MustCompile(`[^-a-z0-9]+`), "policy", taken}
}

func ruleNames() names { return names{regexp.MustCompile(`[^-\w.]+`), "rule", map[string]bool{}} }

func (n names) legal(wish string, room int) string {
	name := strings.Trim(n.illegal.ReplaceAllString(wish, "-"), "-_.")
	return cmp.Or(strings.TrimRight(name[:min(len(name), room)], "-_."), n.fallback)
}

func (n names) take(wish string) string {
	const longest = validation.DNS1123LabelMaxLength
	name := n.legal(wish, longest)
	for i := 2; n.taken[name]; i++ {
		suffix := "-" + strconv.Itoa(i)
		name = n.legal(wish, longest-len(suffix)) + suffix
	}
	n.taken[name] = true
	return name
}

// namePolicies gives a policy that was imported before the name that it got then, and any other its own if that is free.
func namePolicies(policies []*Policy, earlier []Earlier) names {
	all, earlier := policyNames(), slices.Clone(earlier)
	var kept, rest []*Policy
	for _, p := range policies {
		p.Name = strings.ToLower(cmp.Or(p.Name, p.Object.Name))
		if i := slices.IndexFunc(earlier, func(e Earlier) bool { return e.Origin == p.Object.String() }); i >= 0 {
			p.Name, kept = earlier[i].Name, append(kept, p)
			earlier = slices.Delete(earlier, i, i+1)
		} else {
			rest = append(rest, p)
		}
	}
	for _, e := range earlier {
		for _, name := range e.Policies {
			all.taken[name] = true
		}
	}
	for _, e := range earlier {
		// A person's file of a policy's name may be that policy. Writing then fails, which is better than a second copy.
		all.taken[e.Name] = e.Origin != "" || all.taken[e.Name] && !slices.Contains(e.Policies, e.Name)
	}
	var renamed []*Policy
	for _, p := range slices.Concat(kept, rest) {
		if all.taken[p.Name] || all.legal(p.Name, validation.DNS1123LabelMaxLength) != p.Name {
			renamed = append(renamed, p)
		} else {
			all.take(p.Name)
		}
	}
	for _, p := range renamed {
		if all.taken[p.Name] && p.Object.Namespace != "" {
			p.Name += "-" + p.Object.Namespace
		}
		p.Name = all.take(p.Name)
	}
	return all
}
