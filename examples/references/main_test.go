package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/admission/admissiontest"
	"github.com/usher/usher/admission/cli"
)

const ingress = admissiontest.File("testdata/ingress.yaml")

func TestOnlyWhoMayReadASecretMayReferToIt(t *testing.T) {
	for user, message := range map[string]string{
		"alice": "",
		"bob":   `readable-secrets: spec.tls[0].secretName: is "shop-tls", a Secret that bob may not read`,
	} {
		result := admissiontest.Admit(t, newMux(), admissiontest.Request{
			Object: ingress, User: user,
			Objects: []any{admissiontest.File("testdata/roles.yaml")},
		})
		assert.Equal(t, message, result.Message)

		var report strings.Builder
		args := []string{"check", string(ingress), "--objects", "testdata/roles.yaml", "--user", user}
		code := cli.Run(t.Context(), newMux(), args, cli.Streams(nil, &report, &report))
		assert.Equal(t, map[bool]int{true: 0, false: 1}[result.Allowed], code, report.String())
	}
}

func TestAStoredReferenceStaysButServesNoOtherHost(t *testing.T) {
	assert.True(t, admissiontest.Admit(t, newMux(), admissiontest.Request{Object: ingress, OldObject: ingress, User: "bob"}).Allowed)

	moved := `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shop}, spec: {tls: [{hosts: [pay.example.com], secretName: shop-tls}]}}`
	assert.False(t, admissiontest.Admit(t, newMux(), admissiontest.Request{Object: moved, OldObject: ingress, User: "bob"}).Allowed)
}
