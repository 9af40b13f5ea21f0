// Package health is what a replica says of how it is: the faults that it has, each with its remedy.
// The server writes that, and the status command reads it.
package health

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Reason is a kind of fault. It is the reason of an Event, and a label of a metric.
type Reason string

// The reasons that a replica reports.
const (
	PolicyNotLoaded Reason = "PolicyNotLoaded"
	MissingRight    Reason = "MissingRight"
	EntriesRefused  Reason = "EntriesRefused"
	CacheFull       Reason = "CacheFull"
	CacheFailing    Reason = "CacheFailing"
	Unreachable     Reason = "Unreachable"
	CannotManage    Reason = "CannotManage"
)

// Reasons lists them all.
func Reasons() []Reason {
	return []Reason{PolicyNotLoaded, MissingRight, EntriesRefused, CacheFull, CacheFailing, Unreachable, CannotManage}
}

// EventName is that of an install's one Event for this reason, so that RBAC can name it.
func (r Reason) EventName(install string) string { return install + "." + strings.ToLower(string(r)) }

// A Fault is something that an operator must mend. It has no part of a reviewed object.
type Fault struct {
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
}

func (f Fault) Error() string { return f.Message + "; " + f.Remedy }

// NoAnswer is the fault of a call to the API server that failed.
func NoAnswer(err error) Fault {
	return Fault{CannotManage, err.Error(), "apply the manifests again, or upgrade the release, and check the Pods' way to the API server"}
}

// NotLoaded returns the fault of a policy whose loading ended with err.
func NotLoaded(err error) Fault {
	fault, known := errors.AsType[Fault](err)
	if !known {
		fault = Fault{PolicyNotLoaded, err.Error(), "mend the policy, and apply it again"}
	}
	fault.Message = "the policy is not loaded: " + fault.Message
	return fault
}

// ReportAnnotation holds a [Report] as JSON. The holder of the Lease writes it there with each renewal.
// A server that has no Lease adds it to a dry run of an update of its Deployment.
const ReportAnnotation = "usher.internal/status"

// StampAnnotation is on the Lease. It changes with each renewal for which the API server reaches a replica.
const StampAnnotation = "usher.internal/reached-at"

// A Report is how one replica is.
type Report struct {
	// Serving is the revision of the policy in force. It is empty while there is none.
	Serving string `json:"serving"`
	// Registered says that the API server has had the time to read the webhook entries of that revision.
	Registered bool `json:"registered"`
	// Refused is the revision that the replica has been given, and has not loaded.
	Refused string `json:"refused,omitzero"`
	// NotBefore and NotAfter are those of the certificate that it serves.
	NotBefore time.Time `json:"notBefore,omitzero"`
	NotAfter  time.Time `json:"notAfter,omitzero"`
	// Faults start with the cause of a refusal, if there is one.
	Faults []Fault `json:"faults,omitempty"`
}

// RemedyForRights grants all that a policy needs.
const RemedyForRights = "apply the manifests of this policy, or upgrade the release with the values from manifests --helm-values --policy PATH"

// RemedyForUnreachable is for a replica that is ready, and that the API server does not reach.
const RemedyForUnreachable = "check that the Service's selector and targetPort lead to the Pods, " +
	"and that network policies and firewalls let the control plane reach their port for reviews"

// JSON leaves out what an annotation has no room for.
func (r Report) JSON() string {
	const mostFaults = 10
	r.Faults = slices.Clone(r.Faults[:min(len(r.Faults), mostFaults)])
	for i, f := range r.Faults {
		r.Faults[i].Message, r.Faults[i].Remedy = fmt.Sprintf("%.2000s", f.Message), fmt.Sprintf("%.2000s", f.Remedy)
	}
	text, _ := json.Marshal(r, jsontext.AllowInvalidUTF8(true)) // only text and times
	return string(text)
}
