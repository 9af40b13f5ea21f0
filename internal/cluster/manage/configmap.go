package manage

import (
	"context"
	"time"

	"github.com/usher/usher/internal/cluster/kubeapi"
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
func (f *follower) read(ctx context.Context) (*reading, error) {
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

// announcementRetry spaces the tries of a replica that may not write the ConfigMap.
const announcementRetry = 30 * time.Second

// announce writes on the ConfigMap which revision is in force. Earlier manifests give no right to.
func (m *Manager) announce(ctx context.Context, revision string) error {
	f := m.follower
	if !f.following.Load() || revision == "" || time.Now().Before(m.announcementDue) {
		return nil
	}
	live, err := f.configMap.Get(ctx)
	excluded, _ := m.excludedNow(ctx) // the plan has read it
	inForce := manifest.InForce{Revision: revision, Handlers: manifest.HandlerNames(m.config.Handlers), Excluded: excluded}.String()
	if err == nil && live.Metadata.Annotations[manifest.InForceAnnotation] != inForce {
		var patch object
		patch.Metadata.Annotations = map[string]string{manifest.InForceAnnotation: inForce}
		_, err = f.configMap.Patch(ctx, patch)
	}
	if kubeapi.IsForbidden(err) {
		m.announcementDue, err = time.Now().Add(announcementRetry), nil
	}
	return unlessNotFound(err)
}
