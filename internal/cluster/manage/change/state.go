package change

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/cluster/manage/own"
	"github.com/usher/usher/internal/cluster/rollout"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/wellknown"
	"github.com/usher/usher/internal/policy"
)

// The state Secret's annotations. Its data has the files of the current and next revisions, for a
// replica that starts when the ConfigMap has something else. Each is compressed, under REVISION.NAME.
const (
	progressAnnotation = "usher.internal/policy"
	wordPrefix         = "replica.usher.internal/"
)

// stateSecret is where the replicas agree on the policy in force.
type stateSecret own.Secret

// state takes what cannot be read for absent.
func (s stateSecret) state() rollout.State {
	state := rollout.State{Words: map[string]rollout.Word{}}
	if json.Unmarshal([]byte(s.Metadata.Annotations[progressAnnotation]), &state.Progress) != nil {
		state.Progress = rollout.Progress{}
	}
	for key, text := range s.Metadata.Annotations {
		var word rollout.Word
		if replica, ok := strings.CutPrefix(key, wordPrefix); ok && json.Unmarshal([]byte(text), &word) == nil {
			state.Words[replica] = word
		}
	}
	return state
}

func (s stateSecret) files(revision, folder string) ([]policy.File, error) {
	contents := map[string][]byte{}
	for key, packed := range s.Data {
		name, ok := strings.CutPrefix(key, revision+".")
		if !ok {
			continue
		}
		text, err := gzip.NewReader(bytes.NewReader(packed))
		if err == nil {
			contents[name], err = io.ReadAll(io.LimitReader(text, wellknown.MaxDataBytes))
		}
		if err != nil {
			return nil, err
		}
	}
	return policy.Select(folder, contents)
}

func annotationOf[T rollout.Word | rollout.Progress | registered](value T) *string {
	text, _ := json.Marshal(value) // only text and lists of it
	return new(string(text))
}

// wordPatch is no compare-and-swap, as each replica has a word of its own. A nil word removes it.
func wordPatch(replica string, word *rollout.Word) (patch own.SecretPatch[*[]byte]) {
	patch.Metadata.Annotations = map[string]*string{wordPrefix + replica: nil}
	if word != nil {
		patch.Metadata.Annotations[wordPrefix+replica] = annotationOf(*word)
	}
	return patch
}

// record takes a step, unless anything has been written since live was read.
func (f *Follower) record(ctx context.Context, live stateSecret, step rollout.Step) error {
	// By the clock, it also outgrows that of a state which has been deleted.
	step.Sequence = max(step.Sequence+1, live.state().Sequence+1, time.Now().UnixMilli())
	patch := own.SecretPatch[*[]byte]{Data: map[string]*[]byte{}}
	patch.Metadata.ResourceVersion = live.Metadata.ResourceVersion
	patch.Metadata.Annotations = map[string]*string{progressAnnotation: annotationOf(step.Progress)}
	for _, replica := range step.Silent {
		patch.Metadata.Annotations[wordPrefix+replica] = nil
	}
	for key := range live.Data {
		patch.Data[key] = nil
	}
	f.pack(patch.Data, step.Current)
	withoutNext := patch
	patch.Data = maps.Clone(patch.Data)
	f.pack(patch.Data, step.Next)
	_, err := f.state.Patch(ctx, patch)
	if kubeapi.IsInvalid(err) { // too large, but the ConfigMap has the next
		_, err = f.state.Patch(ctx, withoutNext)
	}
	return err
}

func (f *Follower) pack(data map[string]*[]byte, revision string) {
	for _, file := range f.policy.Files(revision) {
		var packed bytes.Buffer
		text := gzip.NewWriter(&packed)
		_, _ = text.Write(file.Data) // a Buffer does not fail
		_ = text.Close()
		data[revision+"."+filepath.Base(file.Name)] = new(packed.Bytes())
	}
}

// registeredAnnotation is on the mutating configuration. The entries decide what is in force, so it
// outweighs a state Secret that has been deleted, or put back from a backup.
const registeredAnnotation = "usher.internal/registered"

// registered is what the entries were written for.
type registered struct {
	// Progress is empty while the policy comes from files.
	Progress rollout.Progress `json:"progress,omitzero"`
	// Rights is a digest of those that the current table needs.
	Rights string `json:"rights"`
}

func registeredIn(live []own.Configuration) (r registered) {
	_ = json.Unmarshal([]byte(live[dispatch.Mutate].Metadata.Annotations[registeredAnnotation]), &r) // unreadable is as absent
	return r
}

// outdates reports whether the entries are ahead of a state.
func (r registered) outdates(state rollout.State) bool {
	return r.Progress.Current != "" && (state.Current == "" || r.Progress.Sequence > state.Sequence)
}

func digestOfRights(table *dispatch.Table) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, lookup.Rights(table.Needs()))))
}

// enforces reports whether the API server calls the install for anything but the watchdog.
func enforces(live []own.Configuration) bool {
	return slices.ContainsFunc(own.Entries(live), func(e own.Entry) bool { return !own.IsWatchdog(e) })
}

// agreed returns the state, put right by the configurations as far as this replica holds their revisions.
func (f *Follower) agreed(stored stateSecret, live []own.Configuration) rollout.State {
	state, r := stored.state(), registeredIn(live)
	if r.outdates(state) && f.policy.Revision(r.Progress.Current) != nil {
		if state.Progress = r.Progress; state.Next != "" && f.policy.Revision(state.Next) == nil {
			state.Progress = rollout.Progress{Current: state.Current, Sequence: state.Sequence}
		}
	}
	return state
}
