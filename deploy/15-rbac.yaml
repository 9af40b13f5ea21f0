# Written by the manifests command, which replaces this file when it runs again.
# Every right names its one object. That holds for create too, because the
# server creates by server-side apply, and for list and watch, which select by name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: usher
  namespace: usher-system
  labels:
    app.kubernetes.io/name: usher
rules:
  # The CA and the serving certificate.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [usher-tls]
    verbs: [get, list, watch, create, patch]
  # The policy, which the server need not wait for the kubelet to deliver. An annotation says which is in force.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [usher-policy]
    verbs: [get, list, watch, patch]
  # One Event for each kind of fault.
  - apiGroups: [""]
    resources: [events]
    resourceNames: [usher.policynotloaded, usher.missingright, usher.entriesrefused, usher.cachefull, usher.cachefailing, usher.unreachable, usher.cannotmanage]
    verbs: [create, patch]
  # The last good policy, and how far a change of policy has come.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [usher-state]
    verbs: [get, list, watch, create, patch]
  # Elects the replica that writes, and carries the watchdog's stamp.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [usher]
    verbs: [get, list, watch, create, patch]
  # Tells a stopping replica whether this is a rollout or an uninstall.
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [usher]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: usher
  namespace: usher-system
  labels:
    app.kubernetes.io/name: usher
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: usher}
subjects:
  - {kind: ServiceAccount, name: usher, namespace: usher-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: usher
  labels:
    app.kubernetes.io/name: usher
rules:
  # Keeps the rules and the caBundle up to date, and removes them on uninstall.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [usher]
    verbs: [get, list, watch, create, patch, delete]
  # Makes the namespace the owner of this role and its binding, so that they go
  # with it. Setting an owner needs delete; patch cannot add rights.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    resourceNames: [usher]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [usher-system]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: usher
  labels:
    app.kubernetes.io/name: usher
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: usher}
subjects:
  - {kind: ServiceAccount, name: usher, namespace: usher-system}
