// Package known gathers the objects that count as stored during a check or an audit:
// those that the model of the API server reads, and those that rules look up. They come
// from files or from a real cluster.
package known

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/usher/usher/internal/check/fields"
	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/access"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/arena"
	"github.com/usher/usher/internal/text/patch"
)

// Objects is a model of the API server, and what is stored in it. An object replaces
// an earlier one of its name.
type Objects struct {
	Server *apiserver.Server
	// Options are those that Server was given.
	Options dispatch.Options

	table  *dispatch.Table
	fields fields.Checker
	needs  []lookup.Need
	store  *notingStore
	owners owners
	access authorizer
	// unstored has a note for each object that could not be stored.
	unstored []string
}

// New returns an empty cluster in which the table is installed. If options has a Cluster,
// that answers the look-ups, and nothing is gathered for them.
func New(table *dispatch.Table, ownNamespace string, options dispatch.Options) (o *Objects, err error) {
	o = &Objects{Options: options, table: table}
	if options.Cluster == nil {
		o.needs = table.Needs()
	}
	o.store = newNotingStore(o.needs)
	if options.Cluster == nil {
		o.Options.Cluster = o.store
	}
	o.Options.Owners, o.owners.kinds = &o.owners, dispatch.OwnersRead(table.Webhooks())
	o.access = authorizer{inFiles: access.Roles{}, auditing: options.Auditing != nil, notes: map[string]bool{}, failures: map[string]bool{}}
	o.Options.Authorizer, o.Options.Offline = &o.access, true
	o.Server, err = apiserver.New(table, ownNamespace, o.Options)
	return o, err
}

// Address is [apiserver.Server.Address] for an object that a person wrote, whose fields may be
// misspelled. The notes name those that this program does not know. The arena may be nil.
func (o *Objects) Address(client apiserver.Client, object *input.Object, room *arena.Arena) (m *apiserver.Manifest, notes []string, err error) {
	document, err := object.DocumentIn(room)
	if err != nil {
		return nil, nil, err
	}
	if notes, err = o.fields.Check(object, o.templatesIn(target.Of(object.APIVersion, object.Kind), document)); err != nil {
		return nil, nil, err
	}
	if m, err = o.Server.Address(client, object.APIVersion, object.Kind, document); err != nil {
		return nil, nil, err
	}
	m.Arena = room
	return m, notes, nil
}

// templatesIn returns the ways to a custom workload's templates.
func (o *Objects) templatesIn(kind target.Target, object *patch.Document) (ways [][]fieldpath.Step) {
	req := &review.Request{Kind: review.KindSentFor(kind), Operation: target.Create, Object: object}
	if podview.Declare(req, o.table.Templates(req)); req.Templates == nil {
		return nil
	}
	templates, _ := podview.Templates(req)
	for _, template := range templates {
		ways = append(ways, template.Template)
	}
	return ways
}

// NamespacesIn lists those to which the sources' objects and reviews go. It passes over their problems.
func NamespacesIn(client apiserver.Client, sources []input.Source) []string {
	names := map[string]bool{}
	for object := range input.Objects(sources) {
		switch {
		case object == nil:
		case object.IsReview():
			names[object.Text("request", "namespace")] = true
		case !target.Of(object.APIVersion, object.Kind).ClusterScoped():
			names[cmp.Or(object.Text("metadata", "namespace"), client.Namespace)] = true
		}
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}

// ReadFiles takes in the sources, which must be readable twice. It passes over their problems.
func (o *Objects) ReadFiles(ctx context.Context, client apiserver.Client, sources []input.Source) {
	o.owners.sources = sources
	each := func(kinds []string, visit func(*input.Object, *patch.Document)) {
		for object := range input.Objects(sources, kinds...) {
			if ctx.Err() != nil {
				return
			}
			if object == nil {
				continue
			}
			if document, err := object.Document(); err == nil {
				visit(object, document)
			}
		}
	}
	each(apiserver.LearnedKinds(), func(object *input.Object, document *patch.Document) {
		o.Server.Learn(client, object.APIVersion, object.Kind, document)
	})
	if dispatch.AsksAccess(o.table.Webhooks()) {
		each(access.Kinds(), func(object *input.Object, document *patch.Document) {
			namespace := cmp.Or(object.Text("metadata", "namespace"), client.Namespace)
			if err := o.access.inFiles.Add(target.Of(object.APIVersion, object.Kind), namespace, document); err != nil {
				o.unstored = append(o.unstored, object.Problem(fmt.Errorf("this object grants nothing, since %w", err)).Error())
			}
		})
	}
	var kinds []string
	for _, need := range o.needs {
		kinds = append(kinds, need.Kind.Kind)
	}
	if len(kinds) == 0 {
		return
	}
	// A pass of its own, since an object's namespace depends on a definition that may come after it.
	each(slices.Compact(slices.Sorted(slices.Values(kinds))), func(object *input.Object, document *patch.Document) {
		manifest, err := o.Server.Address(client, object.APIVersion, object.Kind, document)
		if err != nil {
			return
		}
		req, err := apiserver.Stored(manifest)
		if err != nil || req.Name == "" {
			return
		}
		if stored, err := o.Server.AsLookedUp(ctx, req); err != nil {
			o.unstored = append(o.unstored, object.Problem(fmt.Errorf("look-ups do not find this object, since its conversion failed: %w", err)).Error())
		} else {
			o.store.Add(target.Of(object.APIVersion, object.Kind), stored)
		}
	})
}

// Notes says which look-ups so far may have found nothing only for want of input, and what could not be read.
func (o *Objects) Notes() []string {
	return slices.Concat(o.unstored, o.store.notes(), o.access.sorted(o.access.notes))
}

// Problems names the look-ups and access reviews so far that could not be answered.
func (o *Objects) Problems() []*input.Problem {
	return append(o.store.problems(), o.access.problems()...)
}
