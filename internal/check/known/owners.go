package known

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/kube/ownership"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// owners reads an object's controller from the files, or else from the cluster. Few inputs
// name one, so the files are gone through only when that is first asked.
type owners struct {
	kinds   []target.Target
	sources []input.Source
	cluster ownership.Reader

	once    sync.Once
	inFiles ownership.Known
}

func (o *owners) Selectors(ctx context.Context, owner ownership.Reference) (*patch.Document, error) {
	o.once.Do(o.readFiles)
	if selectors, err := o.inFiles.Selectors(ctx, owner); selectors != nil || o.cluster == nil {
		return selectors, err
	}
	return o.cluster.Selectors(ctx, owner)
}

func (o *owners) readFiles() {
	o.inFiles = ownership.Known{}
	kinds := map[string]target.Target{}
	for _, kind := range o.kinds {
		kinds[kind.Kind] = kind
	}
	if len(kinds) == 0 {
		return
	}
	for object := range input.Objects(o.sources, slices.Sorted(maps.Keys(kinds))...) {
		if object == nil {
			continue
		}
		if document, err := object.Document(); err == nil {
			o.inFiles.Add(kinds[object.Kind], document)
		}
	}
}
