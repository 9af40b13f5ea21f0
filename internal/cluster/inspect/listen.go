package inspect

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/install/manifest"
)

const (
	pollInterval = 300 * time.Millisecond
	// silence outlasts the Lease of a holder that has died, and the round in which another replica takes it.
	silence = 11 * time.Second
)

// A sign is what a replica has shown of itself since it was asked. No clock need agree for that.
type sign struct {
	// report is nil if none has.
	report *health.Report
	holder string
	// reached says that the API server has called a replica.
	reached bool
}

var errOlderServer = errors.New("the install is older than this command, and does not say how it is: upgrade its image and its manifests")

type lease struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Holder    string `json:"holderIdentity"`
		RenewTime string `json:"renewTime"`
	} `json:"spec"`
}

// awaitRenewal waits for the next write of the Lease by its holder.
func (o *observer) awaitRenewal(ctx context.Context) (sign, error) {
	for start := time.Now(); time.Since(start) < silence; {
		var now lease
		if err := o.API.Get(ctx, o.Install.ref("coordination.k8s.io/v1", "Lease", o.Install.Name), &now); err != nil && !kubeapi.IsNotFound(err) {
			return sign{}, err
		}
		last := o.lease
		if o.lease = &now; last != nil && now.Spec.Holder != "" && now.Spec.RenewTime != last.Spec.RenewTime {
			stamp := now.Metadata.Annotations[health.StampAnnotation]
			s := sign{holder: now.Spec.Holder, reached: stamp != "" && stamp != last.Metadata.Annotations[health.StampAnnotation]}
			if json.Unmarshal([]byte(now.Metadata.Annotations[health.ReportAnnotation]), &s.report) != nil {
				return sign{}, errOlderServer
			}
			return s, nil
		}
		if err := pause(ctx, pollInterval); err != nil {
			return sign{}, err
		}
	}
	return sign{}, nil
}

// probe asks a server that has no Lease, by a dry run that the watchdog's entry passes on.
func (o *observer) probe(ctx context.Context) (s sign, err error) {
	var question, answer struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
	}
	question.Metadata.Annotations = map[string]string{manifest.RegisterAnnotation: "", health.ReportAnnotation: ""}
	if err := o.API.TryPatch(ctx, o.deploymentRef(), question, &answer); err != nil {
		return s, err
	}
	if report := answer.Metadata.Annotations[health.ReportAnnotation]; report != "" {
		s.reached, err = true, json.Unmarshal([]byte(report), &s.report)
	}
	return s, err
}

func pause(ctx context.Context, span time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(span):
		return nil
	}
}
