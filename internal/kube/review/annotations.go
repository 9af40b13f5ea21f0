package review

import (
	"maps"
	"slices"
)

// Annotations go into the API server's audit log. Most replies have only Usher's own, which need no map.
type Annotations struct {
	// Each of these lists rules, with commas between them.
	AuditedBy string `json:"audited-by,omitzero"`
	ChangedBy string `json:"changed-by,omitzero"`
	DeniedBy  string `json:"denied-by,omitzero"`
	WarnedBy  string `json:"warned-by,omitzero"`
	// Others are those of handlers.
	Others map[string]string `json:",embed"` //nolint:staticcheck // it does not know this option of the JSON library
}

// All yields the keys and values, Usher's own first.
func (a *Annotations) All(yield func(key, value string) bool) {
	for _, own := range [...][2]string{{"audited-by", a.AuditedBy}, {"changed-by", a.ChangedBy}, {"denied-by", a.DeniedBy}, {"warned-by", a.WarnedBy}} {
		if own[1] != "" && !yield(own[0], own[1]) {
			return
		}
	}
	if len(a.Others) == 0 {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(a.Others)) {
		if !yield(key, a.Others[key]) {
			return
		}
	}
}

// SetOthers takes those whose keys are free, so it comes after Usher's own are set.
func (a *Annotations) SetOthers(others map[string]string) {
	a.Others = nil
	if len(others) == 0 {
		return
	}
	others = maps.Clone(others)
	for key := range a.All {
		delete(others, key)
	}
	a.Others = others
}

func (a *Annotations) appendTo(out []byte) []byte {
	before := `,"auditAnnotations":{`
	for key, value := range a.All {
		out, before = appendText(appendText(out, before, key), ":", value), ","
	}
	if before == "," {
		out = append(out, '}')
	}
	return out
}
