package admissiontest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/go-json-experiment/json"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/internal/engine/conversion"
	"github.com/usher/usher/internal/engine/handlers"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// Convert sends an object to mux's /convert, for another version such as "v2". The object is
// given as a [Request]'s is. If the conversion fails, or writes a label or annotation
// that the API server would refuse, the result is not Allowed and its Message says why.
func Convert(t testing.TB, mux *admission.Mux, object any, version string) *Result {
	t.Helper()
	document, err := load(object)
	if err == nil && (document.Get("apiVersion").Text() == "" || document.Get("kind").Text() == "") {
		err = errors.New("the object has no apiVersion and kind")
	}
	var result *Result
	if err == nil {
		result, err = convert(mux, document, version)
	}
	if err != nil {
		t.Fatalf("admissiontest: %v", err)
	}
	result.logRisks(t)
	return result
}

func convert(mux *admission.Mux, object *patch.Document, version string) (*Result, error) {
	desired := target.Of(object.Get("apiVersion").Text(), object.Get("kind").Text()).Group + "/" + version
	body, err := json.Marshal(conversion.Review{
		APIVersion: conversion.APIVersion, Kind: conversion.ReviewKind,
		Request: &conversion.Request{UID: "00000000-0000-0000-0000-000000000000", DesiredAPIVersion: desired, Objects: []conversion.Object{object.JSON()}},
	})
	if err != nil {
		return nil, err
	}
	result := &Result{Allowed: true}
	post := httptest.NewRequestWithContext(handlers.WithRisks(context.Background(), result.addRisk), http.MethodPost, conversion.Path, bytes.NewReader(body))
	var reply conversion.Review
	if err := exchange(mux, post, &reply); err != nil {
		return nil, fmt.Errorf("%w; is a conversion registered?", err)
	}
	if reply.Response.Result.Status != conversion.Success {
		return &Result{Message: reply.Response.Result.Message}, nil
	}

	result.Object = reply.Response.Objects[0]
	converted, err := patch.Parse(result.Object)
	if err != nil {
		return nil, err
	}
	var meta metav1.ObjectMeta
	if err := converted.Get("metadata").Decode(&meta); err != nil {
		return nil, err
	}
	path := field.NewPath("metadata")
	faults := append(metavalidation.ValidateLabels(meta.Labels, path.Child("labels")), apivalidation.ValidateAnnotations(meta.Annotations, path.Child("annotations"))...)
	if len(faults) > 0 {
		return &Result{Message: "kube-apiserver: " + faults.ToAggregate().Error()}, nil
	}
	return result, nil
}
