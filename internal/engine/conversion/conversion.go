// Package conversion takes a custom resource from one version to another, in the steps
// that a program has registered.
package conversion

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// Path is where the API server sends a ConversionReview.
const Path = "/convert"

// A Step converts between two neighbouring versions. It leaves its argument as it is.
type Step struct {
	From, To string
	Convert  func(context.Context, *patch.Document) (*patch.Document, error)
}

// A Kind is a custom resource with its steps. They form a tree, so there is at most one way between two versions.
type Kind struct {
	target.Target
	steps []Step
}

// Kinds are all that a program converts.
type Kinds []Kind

// Find returns nil for a kind that is not converted.
func (all Kinds) Find(group, kind string) *Kind {
	if at := slices.IndexFunc(all, func(k Kind) bool { return k.Is(group, kind) }); at >= 0 {
		return &all[at]
	}
	return nil
}

// With returns a copy that also has a step and its reverse.
func (all Kinds) With(kind target.Target, forth, back Step) (Kinds, error) {
	all = slices.Clone(all)
	if all.Find(kind.Group, kind.Kind) == nil {
		all = append(all, Kind{Target: kind})
	}
	k := all.Find(kind.Group, kind.Kind)
	if _, joined := k.way(forth.From, forth.To, ""); joined {
		return nil, fmt.Errorf("there is a way from %s to %s already, and a second could give another result", forth.From, forth.To)
	}
	if k.Guessed {
		k.Target = kind
	}
	k.steps = append(slices.Clip(k.steps), forth, back)
	return all, nil
}

// Check returns an error if two versions of a kind have no way between them.
func (all Kinds) Check() error {
	for _, k := range all {
		versions := k.Versions()
		for _, version := range versions {
			if _, joined := k.way(versions[0], version, ""); !joined {
				return k.noWay(versions[0], version)
			}
		}
	}
	return nil
}

// Definition is the name of the kind's CustomResourceDefinition.
func (k *Kind) Definition() string { return k.Resource + "." + k.Group }

// Versions lists those that a step names, sorted.
func (k *Kind) Versions() []string {
	var versions []string
	for _, step := range k.steps {
		versions = append(versions, step.From)
	}
	slices.Sort(versions)
	return slices.Compact(versions)
}

func (k *Kind) way(from, to, previous string) (steps []Step, found bool) {
	if from == to {
		return nil, true
	}
	for _, step := range k.steps {
		if step.From != from || step.To == previous {
			continue
		}
		if rest, found := k.way(step.To, to, from); found {
			return append([]Step{step}, rest...), true
		}
	}
	return nil, false
}

func (k *Kind) noWay(from, to string) error {
	return fmt.Errorf("there is no conversion of %s from %.63s to %.63s: the program knows %s", k.Kind, from, to, strings.Join(k.Versions(), ", "))
}

// A StepError is the error or panic of a program's own function.
type StepError struct {
	From, To string
	// Err may quote the object, so it is for the requester and not for a log.
	Err error
	// Stack is set after a panic.
	Stack []byte
}

func (e *StepError) Error() string { return fmt.Sprintf("from %s to %s: %v", e.From, e.To, e.Err) }

func (e *StepError) Unwrap() error { return e.Err }

// Convert returns the object in another version.
func (k *Kind) Convert(ctx context.Context, object *patch.Document, version string) (_ *patch.Document, err error) {
	from := target.Of(object.Get("apiVersion").Text(), k.Kind).Version
	steps, found := k.way(from, version, "")
	if !found {
		return nil, k.noWay(from, version)
	}
	for _, step := range steps {
		if object, err = step.run(ctx, object); err != nil {
			return nil, err
		}
	}
	return object, nil
}

func (s Step) run(ctx context.Context, object *patch.Document) (converted *patch.Document, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &StepError{s.From, s.To, fmt.Errorf("panic: %v", cause), debug.Stack()}
		}
	}()
	if converted, err = s.Convert(ctx, object); err != nil {
		return nil, &StepError{From: s.From, To: s.To, Err: err}
	}
	return converted, nil
}
