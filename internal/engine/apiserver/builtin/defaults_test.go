package builtin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// created takes an object through every step.
func created(t *testing.T, kind, object string) *builtin.Object {
	t.Helper()
	to, err := target.Parse(kind)
	require.NoError(t, err)
	data, err := yaml.YAMLToJSON([]byte(object))
	require.NoError(t, err)
	req, err := review.New(review.Spec{Target: to, Operation: target.Create, Namespace: "shop", Object: data})
	require.NoError(t, err)
	o := &builtin.Object{Document: req.Object.Clone(), Request: req, Cluster: &builtin.Cluster{}, Record: true}
	runAll(o)
	return o
}

func runAll(o *builtin.Object) {
	for _, steps := range [][]builtin.Step{builtin.Decoding(), builtin.Plugins(), builtin.Preparation()} {
		for _, step := range steps {
			o.Run(step)
		}
	}
}

func TestDefaultsAreAddedOnceAndCanBeUndone(t *testing.T) {
	const template = "{spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: app, tty: false, resources: null}]}}}}"
	for _, c := range []struct {
		kind, object string
		path         []string
		want         string
	}{
		{"Pod", "{spec: {dnsPolicy: '', containers: [{name: app}]}}", []string{"spec", "dnsPolicy"}, `"ClusterFirst"`},
		{"Pod", "{spec: {serviceAccount: old}}", []string{"spec", "serviceAccountName"}, `"old"`},
		{"Deployment", template, []string{"spec", "strategy", "rollingUpdate"}, `{"maxUnavailable":"25%","maxSurge":"25%"}`},
		{"Deployment", template, []string{"spec", "template", "spec", "serviceAccountName"}, "null"},
		{"StatefulSet", template, []string{"spec", "updateStrategy", "rollingUpdate"}, `{"partition":0,"maxUnavailable":1}`},
		{"Job", template, []string{"metadata", "labels"}, `{"app":"web"}`},
		{"Service", "{spec: {ports: [{port: 80, targetPort: 0}]}}", []string{"spec", "ports"}, `[{"port":80,"protocol":"TCP","targetPort":80}]`},
		{"NetworkPolicy", "{spec: {egress: [{}]}}", []string{"spec", "policyTypes"}, `["Ingress","Egress"]`},
		{"StorageClass", "{}", []string{"reclaimPolicy"}, `"Delete"`},
		{"PersistentVolume", "{spec: {}}", []string{"spec", "persistentVolumeReclaimPolicy"}, `"Retain"`},
		{"example.com/v1/Deployment", template, []string{"spec", "replicas"}, "null"},
	} {
		o := created(t, c.kind, c.object)
		assert.JSONEq(t, c.want, string(o.Document.Get(c.path...).JSON()), c.kind)
		assert.JSONEq(t, string(o.Request.Object.JSON()), string(o.Edits.Undo(o.Document, builtin.Always).JSON()), c.kind)

		edits := o.Document.Edits()
		runAll(o)
		assert.Equal(t, edits, o.Document.Edits(), "%s: a second pass", c.kind)
	}
}

func TestUndoFollowsItemsAndKeepsWhatAWebhookChanged(t *testing.T) {
	o := created(t, "PodTemplate", "{template: {spec: {containers: [{name: a, image: 'a:1'}, {name: b, image: 'b:1'}]}}}")
	later := o.Document.Clone()
	containers := later.Get("template", "spec", "containers")
	first, err := patch.Parse(`{"name":"first","imagePullPolicy":"IfNotPresent"}`)
	require.NoError(t, err)
	require.NoError(t, containers.Insert(0, first))
	require.NoError(t, containers.Index(2).Set("Never", "imagePullPolicy"))

	assert.JSONEq(t, `{"template":{"spec":{"containers":[{"name":"first","imagePullPolicy":"IfNotPresent"},
		{"name":"a","image":"a:1"},{"name":"b","image":"b:1","imagePullPolicy":"Never"}]}}}`, string(o.Edits.Undo(later, builtin.Always).JSON()))
}
