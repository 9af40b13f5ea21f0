package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/admission/admissiontest"
)

func TestTheResourceNeedsASubjectThatStays(t *testing.T) {
	admit := func(old, object any) *admissiontest.Result {
		return admissiontest.Admit(t, newMux(), admissiontest.Request{Target: kind, OldObject: old, Object: object})
	}

	created := admit(nil, "{spec: {subject: maths}, status: {status: Unheard}}")
	assert.True(t, created.Allowed, "the status handlers are not called for the resource")
	assert.Empty(t, created.Patch)
	assert.Contains(t, admit(nil, "spec: {}").Message, "is required")
	assert.Contains(t, admit("spec: {subject: maths}", "spec: {subject: art}").Message, `cannot change from "maths"`)
}

func TestTheStatusIsDefaultedAndOnlyAdvances(t *testing.T) {
	admit := func(old, object string) *admissiontest.Result {
		return admissiontest.Admit(t, newMux(), admissiontest.Request{Target: kind + "/status", OldObject: old, Object: object})
	}

	assert.JSONEq(t, `{"status": {"room": 4, "status": "NotDone"}}`, string(admit("{}", "status: {room: 4}").Object))
	assert.True(t, admit("status: {status: InProgress}", "status: {status: Done}").Allowed)
	assert.Contains(t, admit("{}", "status: {status: Unheard}").Message, "must be one of")
	assert.Contains(t, admit("status: {status: Done}", "status: {status: InProgress}").Message, "cannot go back")
}

func TestOnlyTheDefinitionGivesANewExamAStatus(t *testing.T) {
	status := func(definition admissiontest.File) string {
		var stored exam
		request := admissiontest.Request{Target: kind, Object: "{spec: {subject: maths}, status: {status: Done}}", Objects: []any{definition}}
		admissiontest.Admit(t, newMux(), request).Decode(t, &stored)
		return stored.Status.Status
	}

	assert.Empty(t, status("crd.yaml"))
	assert.Equal(t, "NotDone", status("crd-default-status.yaml"))
}
