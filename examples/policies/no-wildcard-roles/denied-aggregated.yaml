# Kubernetes would fill each of these with the rules of cluster-admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: defaults
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {kubernetes.io/bootstrapping: rbac-defaults}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: everything
aggregationRule:
  clusterRoleSelectors:
    - {}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: all-but
aggregationRule:
  clusterRoleSelectors:
    - matchExpressions: [{key: nothing, operator: DoesNotExist}]
