package handlers

import (
	"errors"
	"regexp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/kube/hooklimit"
)

// Narrow adds the terms of a selector, written as for kubectl -l, to those that it has.
func Narrow(selector **metav1.LabelSelector, text string) error {
	if text == "" {
		return nil
	}
	// apimachinery does not convert !=, so it is given the NotIn that it means.
	parsed, err := metav1.ParseToLabelSelector(regexp.MustCompile(`!=\s*([^,\s]*)`).ReplaceAllString(text, " notin ($1)"))
	if err == nil {
		_, err = metav1.LabelSelectorAsSelector(parsed)
		*selector = both(*selector, parsed)
	}
	return err
}

// TimeoutSeconds checks a webhook's timeout.
func TimeoutSeconds(timeout time.Duration) (int32, error) {
	if timeout%time.Second != 0 || timeout < time.Second || timeout > hooklimit.MaxTimeoutSeconds*time.Second {
		return 0, errors.New("the timeout must be whole seconds, from 1 to 30")
	}
	return int32(timeout / time.Second), nil
}
