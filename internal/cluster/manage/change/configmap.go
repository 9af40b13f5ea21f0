package change

import (
	"context"
	"time"

	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/cluster/manage/own"
	"github.com/usher/usher/internal/install/manifest"
	"github.com/usher/usher/internal/policy"
)

// A reading is the policy in one version of the ConfigMap.
type reading struct {
	version, revision string
	files             []policy.File
	err               error
}

// read fails if the API server does. A ConfigMap with no policy in it, or none at all, is a broken reading.
func (f *Follower) read(ctx context.Context) (*reading, error) {
	live, err := f.configMap.Get(ctx)
	if kubeapi.IsNotFound(err) {
		return &reading{err: err}, nil
	} else if err != nil {
		return nil, err
	}
	if last := f.reading.Load(); last != nil && last.version == live.Metadata.ResourceVersion {
		return last, nil
	}
	r := &reading{version: live.Metadata.ResourceVersion}
	if r.files, r.err = live.Files(f.policy.Path()); r.err == nil {
		r.revision = policy.RevisionOf(r.files)
	}
	f.reading.Store(r)
	return r, nil
}

// Announce writes on the ConfigMap which revision is in force. Under manifests that give no right to, it tries less often.
func (p *Planner) Announce(ctx context.Context, revision string, now time.Time) error {
	if !p.following.Load() || revision == "" || now.Before(p.announcementDue) {
		return nil
	}
	live, err := p.configMap.Get(ctx)
	excluded, _ := p.Excluded(ctx) // the plan has read it
	inForce := manifest.InForce{Revision: revision, Handlers: p.Handlers, Excluded: excluded}.String()
	if err == nil && live.Metadata.Annotations[manifest.InForceAnnotation] != inForce {
		var patch own.Object
		patch.Metadata.Annotations = map[string]string{manifest.InForceAnnotation: inForce}
		_, err = p.configMap.Patch(ctx, patch)
	}
	if kubeapi.IsForbidden(err) {
		p.announcementDue, err = now.Add(30*time.Second), nil
	}
	return kubeapi.UnlessNotFound(err)
}
