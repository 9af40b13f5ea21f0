// Package builtin is what the API server does to an object by itself: defaulting, the
// admission plugins that are on by default, and the preparation for storage.
//
// It follows the Kubernetes version of internal/latest. A field of the wrong shape is left
// as it is, for rules to report.
package builtin

import (
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// An Object is a request's object on its way through the API server.
type Object struct {
	Document *patch.Document
	// Request says what the object is and where it goes. Its Object is as submitted.
	Request *review.Request
	Cluster *Cluster
	// Saved says that the request came from a real API server, whose plugins have run.
	Saved bool
	// HasStatus says that the kind has the status subresource.
	HasStatus bool
	// Defined says that it is a custom resource whose schema is known.
	Defined bool
	// Defaulted says that what is untouched in the Document's pod has its defaults already.
	Defaulted bool

	// Edits is filled only with Record.
	Record bool
	Edits  Edits
	// UsedCluster says that a stored object has had a say.
	UsedCluster bool
	// Refusals are why the API server turns the request down.
	Refusals []Refusal

	visibility Visibility // of the running step
	priority   *givenPriority
}

// A Refusal names a field, such as spec.containers[name=app].resources.requests.cpu.
type Refusal struct{ Field, Message, Advice string }

// A Step is one thing that the API server does. It changes nothing in a kind that it is not for.
type Step struct {
	// Does completes the sentence "The API server ...".
	Does       string
	Visibility Visibility
	run        func(*Object)
}

// Run takes the object through a step.
func (o *Object) Run(step Step) {
	if o.visibility = step.Visibility; o.Defined && o.visibility == InCheck {
		o.visibility = Always // a test that gives the definition is shown what is stored
	}
	step.run(o)
}

// Decoding is done before the first webhook, and again after each patch.
func Decoding() []Step {
	return []Step{
		{"takes missing requests from limits", Always, (*Object).requestsFromLimits},
		{"moves stringData into data", Always, (*Object).encodeStringData},
		{"labels the namespace with its name", InCheck, (*Object).labelNamespace},
		{"sets its defaults", Routine, (*Object).setDefaults},
	}
}

// Plugins run before the mutating webhooks, and once more if any of those changes the object.
func Plugins() []Step {
	return []Step{
		{"fills in the defaults of a LimitRange", InExplanation, (*Object).applyLimitRanges},
		{"adds the ServiceAccount", Routine, (*Object).addServiceAccount},
		{"sets the priority", Routine, (*Object).setPriority},
		{"tolerates a lost node for five minutes", Routine, (*Object).addTolerations},
		{"protects storage that is in use", Routine, (*Object).protectStorage},
	}
}

// Preparation is done between the mutating and the validating webhooks.
func Preparation() []Step {
	return append([]Step{
		{"drops status, which only the status subresource can write", InCheck, (*Object).dropStatus},
		{"keeps the stored status, which only the status subresource can write", InCheck, (*Object).keepStatus},
		{"keeps all but status as it is stored", InCheck, (*Object).keepAllButStatus},
		{"generates a name, after the mutations", Routine, (*Object).generateName},
	}, Completion()...)
}

// Completion is the part of [Preparation] that fills some of a new object's fields from others.
func Completion() []Step {
	return []Step{
		{"completes the Pod's resources from its limits and its containers'", Always, (*Object).sumPodResources},
		{"copies AppArmor annotations into the containers", InExplanation, (*Object).copyAppArmor},
		{"merges matchLabelKeys into their selectors", InExplanation, (*Object).mergeLabelKeys},
		{"makes dataSource and dataSourceRef agree", InExplanation, (*Object).copyDataSource},
	}
}

func (o *Object) is(kind string) bool {
	return o.Request.Kind.Kind == kind && o.Request.Kind.Group == ""
}

func (o *Object) creating() bool {
	return o.Request.Operation == target.Create && o.Request.Subresource == ""
}

func (o *Object) refuse(field, message, advice string) {
	o.Refusals = append(o.Refusals, Refusal{field, message, advice})
}
