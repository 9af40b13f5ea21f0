package review_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/kube/review"
)

func TestAResponseIsWrittenWholeWhateverItsText(t *testing.T) {
	const start = `{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","response":{"uid":"1","allowed":`
	allowed := review.Response{UID: "1"}
	allowed.Allow([]byte("[]"))
	assert.Equal(t, start+`true,"patch":"W10=","patchType":"JSONPatch"}}`, string(allowed.Encode()))

	denied := review.Response{UID: "1", Warnings: []string{"\"\n"}}
	denied.Deny("<\xff>")
	denied.Annotate("b", "")
	denied.Annotate("a", "é")
	assert.Equal(t, start+`false,"status":{"status":"Failure","message":"<`+"\uFFFD"+`>","reason":"Forbidden","code":403},`+
		`"auditAnnotations":{"a":"é","b":""},"warnings":["\"\n"]}}`, string(denied.Encode()))
}
