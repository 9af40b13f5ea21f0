package wellknown_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/usher/usher/internal/kube/wellknown"
)

func TestTheConstantsAreThoseOfKubernetes(t *testing.T) {
	assert.Equal(t, corev1.LabelMetadataName, wellknown.NamespaceNameLabel)
	assert.Equal(t, corev1.MirrorPodAnnotationKey, wellknown.MirrorAnnotation)
	assert.Equal(t, corev1.LastAppliedConfigAnnotation, wellknown.LastAppliedAnnotation)
	assert.Equal(t, corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix, wellknown.AppArmorAnnotationPrefix)
	assert.Equal(t, corev1.TaintNodeNotReady, wellknown.NotReadyTaint)
	assert.Equal(t, corev1.TaintNodeUnreachable, wellknown.UnreachableTaint)
	assert.Equal(t, corev1.NamespaceNodeLease, wellknown.NodeLeaseNamespace)
	assert.Equal(t, rbacv1.GroupName, wellknown.RBACGroup)
	assert.Equal(t, string(corev1.SecretTypeTLS), wellknown.TLSSecretType)
	assert.Equal(t, corev1.MaxSecretSize, wellknown.MaxDataBytes)
}
