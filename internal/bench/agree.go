package main

import (
	"bytes"
	"encoding/json"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/usher/usher/internal/bench/work"
)

// checkWork makes sure that a server's patch gives the Pod that the reference code
// gives, and that it refuses a breach of each of the policy's checks.
func (s *site) checkWork(srv *server, body []byte) error {
	c, err := s.dial(srv)
	if err != nil {
		return err
	}
	defer c.conn.Close()
	ask := func(phase string, body []byte) (*admissionv1.AdmissionResponse, error) {
		reply, err := c.exchange(srv.request(phase, body))
		if err != nil {
			return nil, err
		}
		review := admissionv1.AdmissionReview{Response: &admissionv1.AdmissionResponse{}}
		return review.Response, json.Unmarshal(reply, &review)
	}

	response, err := ask("mutate", body)
	if err != nil {
		return err
	}
	if err := checkPatch(body, response.Patch); err != nil {
		return err
	}
	for good, bad := range map[string]string{
		`"team":"payments"`:             `"squad":"payments"`,
		`"readOnlyRootFilesystem":true`: `"privileged":true`,
		`"redis:7.4"`:                   `"redis:latest"`,
		`"memory":"512Mi"`:              `"memory":"3Gi"`,
	} {
		if response, err = ask("validate", bytes.Replace(body, []byte(good), []byte(bad), 1)); err != nil {
			return err
		}
		if response.Allowed {
			return fmt.Errorf("it admits %s", bad)
		}
	}
	return nil
}

func checkPatch(body, patch []byte) error {
	var sent admissionv1.AdmissionReview
	if err := json.Unmarshal(body, &sent); err != nil {
		return err
	}
	operations, err := jsonpatch.DecodePatch(patch)
	if err != nil {
		return err
	}
	patched, err := operations.Apply(sent.Request.Object.Raw)
	if err != nil {
		return err
	}
	var want, got corev1.Pod
	if err := json.Unmarshal(sent.Request.Object.Raw, &want); err != nil {
		return err
	}
	if err := json.Unmarshal(patched, &got); err != nil {
		return err
	}
	work.New().Mutate(&want)
	want.ManagedFields, got.ManagedFields = nil, nil // raw JSON, whose order a patch library may change
	if !equality.Semantic.DeepEqual(want, got) {
		return fmt.Errorf("its patch gives another Pod: %s", patch)
	}
	return nil
}
