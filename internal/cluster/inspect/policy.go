package inspect

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/install/manifest"
	"github.com/usher/usher/internal/policy"
)

// Policy returns the files of the policy in force, and what goes with them. It takes only the right to get their
// ConfigMap. If there is none, the error satisfies [kubeapi.IsNotFound].
func Policy(ctx context.Context, api *kubeapi.Client, in Install) (files []policy.File, inForce manifest.InForce, err error) {
	ref := in.ref("v1", "ConfigMap", manifest.Install{Name: in.Name}.PolicyName())
	var configMap policy.ConfigMap
	if err := api.Get(ctx, ref, &configMap); kubeapi.IsForbidden(err) {
		return nil, inForce, fmt.Errorf("that takes the right to get the %s in %s: %w", ref, in.Namespace, err)
	} else if err != nil {
		return nil, inForce, err
	}
	if json.Unmarshal([]byte(configMap.Metadata.Annotations[manifest.InForceAnnotation]), &inForce) != nil {
		return nil, inForce, fmt.Errorf("no replica has said that the policy in the %s is in force", ref)
	}
	if files, err = configMap.Files(ref.Name); err == nil && inForce.Revision != "" && inForce.Revision != policy.RevisionOf(files) {
		err = fmt.Errorf("the policy in the %s is not the one in force", ref)
	}
	return files, inForce, err
}
