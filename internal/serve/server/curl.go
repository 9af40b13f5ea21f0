package server

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

// CurlLine returns a shell command that sends the server a review that one of its routes
// is for. It is empty if the certificate is not good for calling address from this machine.
func CurlLine(table *dispatch.Table, address *net.TCPAddr, certificate *x509.Certificate, caFile string) (string, error) {
	host := address.IP.String()
	if address.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	if certificate.VerifyHostname(host) != nil {
		return "", nil
	}
	phase, to := sampleRoute(table)
	body, err := sampleReview(to)
	if err != nil {
		return "", err
	}
	url := fmt.Sprintf("https://%s/%s", net.JoinHostPort(host, fmt.Sprint(address.Port)), phase)
	return fmt.Sprintf("curl -sS --noproxy '*' --cacert %s %s -H 'Content-Type: application/json' -d %s",
		shellQuote(caFile), shellQuote(url), shellQuote(string(body))), nil
}

// sampleRoute picks the first route and target of those likeliest to answer with a patch.
func sampleRoute(table *dispatch.Table) (dispatch.Phase, target.Target) {
	phase, chosen, best := dispatch.Mutate, target.Of("v1", "Pod").OrDefault(), -1
	for _, webhook := range table.Webhooks() {
		for _, route := range webhook.Routes {
			for _, to := range route.Targets {
				score := 0
				for _, merit := range []bool{route.Phase == dispatch.Mutate, to.Operations.Has(target.Create), to.Subresource == "", to.Is("", "Pod")} {
					if score *= 2; merit {
						score++
					}
				}
				if score > best {
					phase, chosen, best = route.Phase, to, score
				}
			}
		}
	}
	return phase, chosen
}

func sampleReview(to target.Target) ([]byte, error) {
	if to.IsWildcard() {
		to.Group, to.Kind, to.Resource = strings.Replace(to.Group, target.Any, "example.com", 1), "Example", "examples"
	}
	if to.Version == target.AnyVersion {
		to.Version = "v1"
	}
	fields := map[string]any{"spec": map[string]any{}}
	if paths := podview.PathsOf(to); paths != nil {
		fields["spec"] = map[string]any{"containers": []map[string]string{{"name": "web", "image": "nginx:1.27"}}}
		var inner any = fields
		for _, step := range slices.Backward(paths[0].Steps) {
			if step.Kind == fieldpath.Every {
				inner = []any{inner}
			} else {
				fields = map[string]any{strings.ReplaceAll(step.Name, "*", "example"): inner}
				inner = fields
			}
		}
	}
	fields["apiVersion"], fields["kind"], fields["metadata"] = to.APIVersion(), to.Kind, map[string]string{"name": "example"}
	object, err := json.Marshal(fields, json.Deterministic(true))
	if err != nil {
		return nil, err
	}

	operation := cmp.Or(to.Operations&target.Create, to.Operations&target.Update, to.Operations&target.Delete, target.Connect)
	spec := review.Spec{Target: to, Operation: operation, Name: "example", User: "curl"}
	if !to.ClusterScoped() {
		spec.Namespace = "default"
	}
	if operation != target.Delete {
		spec.Object = object
	}
	if operation.Has(target.Update | target.Delete) {
		spec.OldObject = object
	}
	return spec.Encode(), nil
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
