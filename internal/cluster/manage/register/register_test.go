package register_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/kubeapi/fakeapi"
	"github.com/usher/usher/internal/cluster/manage/managetest"
	"github.com/usher/usher/internal/cluster/manage/own"
	"github.com/usher/usher/internal/engine/conversion"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/kube/wellknown"
)

const definition = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/boxes.example.com"

// failsNoGoodWrite fails for an entry that cannot be answered, and for a check that comes before its mutation.
func failsNoGoodWrite(c *managetest.Cluster) func() error {
	return func() error {
		mutating, validating := c.Entries(managetest.Mutating), c.Entries(managetest.Validating)
		if len(mutating) == 0 && len(validating) > 0 {
			return errors.New("a check is registered without its mutation")
		}
		for _, e := range slices.Concat(mutating, validating) {
			if c.Read(managetest.Lease).Metadata.Annotations[health.StampAnnotation] == "" {
				return fmt.Errorf("%s is registered before the API server has reached a replica", e.Name)
			}
			if slices.ContainsFunc(c.Ready(), func(r *managetest.Replica) bool { return !r.IsTrustedBy(e.ClientConfig.CABundle) }) {
				return fmt.Errorf("%s does not trust a replica", e.Name)
			}
		}
		return nil
	}
}

func TestAFirstInstallRegistersNothingThatCannotBeAnswered(t *testing.T) {
	managetest.Sweep(t, managetest.Usual(2*time.Second), func(c *managetest.Cluster) (func(), func() bool) {
		c.Always = failsNoGoodWrite(c)
		return func() { c.Start(); c.Start() }, func() bool { return c.Enforces("first") && len(c.Ready()) > 0 }
	})
}

func TestDeletedConfigurationsComeBack(t *testing.T) {
	managetest.Sweep(t, managetest.Usual(time.Second), func(c *managetest.Cluster) (func(), func() bool) {
		c.UseCertManager()
		c.Install(2)
		c.Always = failsNoGoodWrite(c)
		return func() { c.Delete(managetest.Validating); c.Delete(managetest.Mutating) }, func() bool { return c.Enforces("first") }
	})
}

func TestOnlyTheWatchdogIsRegisteredUntilItGetsThrough(t *testing.T) {
	managetest.Run(t, func(c *managetest.Cluster) {
		c.Always = failsNoGoodWrite(c)
		c.Unreachable.Store(true)
		c.Start()
		c.Pass(time.Minute)
		assert.Len(c.T, c.Ready(), 1)
		assert.Empty(c.T, c.Entries(managetest.Mutating))
		c.Unreachable.Store(false)
		c.Await("the entries", 3*time.Second, func() bool { return c.Enforces("first") })
	})
}

func TestEntriesThatTheClusterComesToRefuseAreReportedAndAChangeGetsPastThem(t *testing.T) {
	managetest.Run(t, func(c *managetest.Cluster) {
		c.Install(2)
		c.Refuse(func(e own.Entry) bool { return strings.HasPrefix(e.Name, "first.") })
		c.SetPolicy(managetest.Policy("second"))
		c.Await("the fault", 3*time.Second, func() bool {
			return slices.ContainsFunc(c.Replicas(), func(r *managetest.Replica) bool { return r.HasFault(health.EntriesRefused) })
		})
		c.Await("the change", 30*time.Second, func() bool { return c.Enforces("second") })
	})
}

func TestADefinitionIsMadeToCallTheInstallUnlessItNamesAnotherWebhook(t *testing.T) {
	managetest.Run(t, func(c *managetest.Cluster) {
		const another = `{"spec":{"conversion":{"strategy":"Webhook","webhook":{"clientConfig":{"url":"https://other"}}}}}`
		c.Config.Handlers = []*dispatch.Webhook{{Conversions: conversion.Kinds{{Target: target.Target{Group: "example.com", Resource: "boxes"}}}}}
		c.Merge(definition, another)
		before := string(c.Get(definition))
		c.Install(2)
		assert.Equal(c.T, before, string(c.Get(definition)))

		c.Merge(definition, `{"spec":{"conversion":{"strategy":"None","webhook":null}}}`)
		c.Pass(time.Second)
		bundle, err := json.Marshal(c.Holders()[0].Certs.Bundle())
		require.NoError(c.T, err)
		assert.JSONEq(c.T, fmt.Sprintf(`{"spec":{"conversion":{"strategy":"Webhook","webhook":{"conversionReviewVersions":["v1"],
			"clientConfig":{"service":{"namespace":"home","name":"usher","path":%q,"port":443},"caBundle":%s}}}}}`, conversion.Path, bundle),
			string(fakeapi.Merged(c.Get(definition), `{"metadata":null}`)))
	})
}

func TestTheServerDropsItsOwnClaimOnTheEntriesAndEverybodysAtAHandover(t *testing.T) {
	managetest.Run(t, func(c *managetest.Cluster) {
		claims := func() (claimants []string) {
			metadata := c.Read(managetest.Validating).Metadata
			for _, claim := range metadata.ManagedFields {
				if claim.FieldsV1 != nil && strings.Contains(claim.FieldsV1.String(), "webhooks") {
					claimants = append(claimants, claim.Manager)
				}
			}
			return append(claimants, metadata.Annotations[wellknown.LastAppliedAnnotation])
		}
		c.Install(1)
		c.Merge(managetest.Validating, fmt.Sprintf(`{"metadata":{"annotations":{%q:"{\"webhooks\":[]}"},"managedFields":[
			{"manager":"usher","fieldsV1":{"f:webhooks":{}}},{"manager":"kubectl","fieldsV1":{"f:webhooks":{}}}]}}`, wellknown.LastAppliedAnnotation))
		c.Pass(time.Second)
		assert.Equal(c.T, []string{"kubectl", `{"webhooks":[]}`}, claims())
		c.Replicas()[0].Registrar.TakeOverEntries(c.T.Context())
		assert.Equal(c.T, []string{`{}`}, claims())
	})
}
