//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

const serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

// SyncVolumes brings the replica's ConfigMap and Secret volumes up to date, as the kubelet does now and then.
func (r *Replica) SyncVolumes(t testing.TB) {
	t.Helper()
	pod := r.install.pod
	for _, mount := range pod.Containers[0].VolumeMounts {
		volume := pod.Volumes[slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
		files := map[string][]byte{}
		switch {
		case volume.ConfigMap != nil:
			var configMap corev1.ConfigMap
			r.call(t, http.MethodGet, "configmaps/"+volume.ConfigMap.Name, "", &configMap)
			for name, text := range configMap.Data {
				files[name] = []byte(text)
			}
			for name, data := range configMap.BinaryData {
				files[name] = data
			}
		case volume.Secret != nil:
			var secret corev1.Secret
			r.call(t, http.MethodGet, "secrets/"+volume.Secret.SecretName, "", &secret)
			for name, data := range secret.Data {
				listed := func(item corev1.KeyToPath) bool { return item.Key == name }
				if len(volume.Secret.Items) == 0 || slices.ContainsFunc(volume.Secret.Items, listed) {
					files[name] = data
				}
			}
		}
		project(t, filepath.Join(r.Root, mount.MountPath), files)
	}
}

// RotateToken gives the replica a new token for its ServiceAccount.
func (r *Replica) RotateToken(t testing.TB) {
	t.Helper()
	var request struct {
		Status struct {
			Token string `json:"token"`
		} `json:"status"`
	}
	r.call(t, http.MethodPost, "serviceaccounts/"+r.install.pod.ServiceAccountName+"/token", "{}", &request)
	ca, err := os.ReadFile(r.install.cluster.caFile())
	require.NoError(t, err)
	project(t, filepath.Join(r.Root, serviceAccountDir), map[string][]byte{
		"token": []byte(request.Status.Token), "ca.crt": ca, "namespace": []byte(r.install.Namespace),
	})
}

func (r *Replica) call(t testing.TB, method, object, body string, into any) {
	t.Helper()
	reply, err := r.install.cluster.Request(method, fmt.Sprintf("/api/v1/namespaces/%s/%s", r.install.Namespace, object), body)
	require.NoError(t, err)
	decode(t, reply, into)
}

func decode(t testing.TB, text string, into any) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), into))
}

// project replaces a volume's files in the kubelet's steps: write a new hidden folder,
// swap the ..data link to it, add and remove the visible links, delete the old folder.
func project(t testing.TB, dir string, files map[string][]byte) {
	t.Helper()
	require.NoError(t, os.MkdirAll(dir, 0o700))
	data := filepath.Join(dir, "..data")
	previous, _ := os.Readlink(data)
	next, err := os.MkdirTemp(dir, "..version")
	require.NoError(t, err)
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(next, name), content, 0o600))
	}
	require.NoError(t, os.Symlink(filepath.Base(next), data+"_tmp"))
	require.NoError(t, os.Rename(data+"_tmp", data))
	for name := range files {
		if err := os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)); !os.IsExist(err) {
			require.NoError(t, err)
		}
	}
	if previous == "" {
		return
	}
	old, err := os.ReadDir(filepath.Join(dir, previous))
	require.NoError(t, err)
	for _, entry := range old {
		if _, kept := files[entry.Name()]; !kept {
			require.NoError(t, os.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	require.NoError(t, os.RemoveAll(filepath.Join(dir, previous)))
}
