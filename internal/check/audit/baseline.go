package audit

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/yamldoc"
)

// A Baseline is the findings of an earlier report, as digests.
type Baseline struct {
	seed maphash.Seed
	// findings are by object, rule and field.
	findings map[uint64][]earlier
}

type earlier struct {
	message  uint64
	softness int
}

// ReadBaseline reads what -o json wrote, a result at a time.
func ReadBaseline(r io.Reader) (*Baseline, error) {
	b := &Baseline{seed: maphash.MakeSeed(), findings: map[uint64][]earlier{}}
	var file struct {
		Results *[]skipped `json:"results"`
	}
	add := json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, _ *skipped) error {
		var result report.Result
		err := json.UnmarshalDecode(decoder, &result)
		for _, f := range result.Findings {
			b.findings[b.place(&result, f)] = append(b.findings[b.place(&result, f)], b.digest(f))
		}
		return err
	})
	// PowerShell saves a command's output as UTF-16.
	err := json.UnmarshalRead(yamldoc.AsUTF8(r), &file, json.WithUnmarshalers(add))
	if err == nil && file.Results == nil {
		err = errors.New("it has no results")
	}
	if err != nil {
		return nil, fmt.Errorf("it is not a whole report from -o json: %w", err)
	}
	return b, nil
}

// skipped takes the place of a result that has been noted.
type skipped struct{}

func (b *Baseline) place(r *report.Result, f report.Finding) uint64 {
	o := r.Object
	return maphash.Comparable(b.seed, [...]string{target.Of(o.APIVersion, o.Kind).Group, o.Kind, o.Namespace, o.Name, f.Rule, withoutRandomNames(f.Field)})
}

func (b *Baseline) digest(f report.Finding) earlier {
	return earlier{maphash.String(b.seed, f.Message), f.Action.Softness()}
}

// without leaves the findings that are new, or whose action has become harder.
func (b *Baseline) without(results iter.Seq[*report.Result]) iter.Seq[*report.Result] {
	return func(yield func(*report.Result) bool) {
		for r := range results {
			// Each earlier finding stands for one. A message may have been reworded, but the same one goes first.
			left := map[uint64][]earlier{}
			for _, f := range r.Findings {
				left[b.place(r, f)] = slices.Clone(b.findings[b.place(r, f)])
			}
			for _, reworded := range [...]bool{false, true} {
				r.Findings = slices.DeleteFunc(r.Findings, func(f report.Finding) bool {
					place, now := b.place(r, f), b.digest(f)
					i := slices.IndexFunc(left[place], func(e earlier) bool { return e.softness <= now.softness && (reworded || e.message == now.message) })
					if i >= 0 {
						left[place] = slices.Delete(left[place], i, i+1)
					}
					return i >= 0
				})
			}
			if r.Verdict = verdictOf(r.Findings); len(r.Findings) > 0 && !yield(r) {
				return
			}
		}
	}
}
