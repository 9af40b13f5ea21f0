#if managed
# Every right names its one object. That holds for create too, because the
# server creates by server-side apply, and for list and watch, which select by name.
#end
#if role
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ${name}
  namespace: ${namespace}
  labels:
    app.kubernetes.io/name: ${name}
rules:
#end
#if self
  # The CA and the serving certificate.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [${secret}]
    verbs: [get, list, watch, create, patch]
#end
#if managed
  # The policy, which the server need not wait for the kubelet to deliver. An annotation says which is in force.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [${configMap}]
    verbs: [get, list, watch, patch]
  # One Event for each kind of fault.
  - apiGroups: [""]
    resources: [events]
    resourceNames: [${events}]
    verbs: [create, patch]
  # The last good policy, and how far a change of policy has come.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [${state}]
    verbs: [get, list, watch, create, patch]
  # Elects the replica that writes, and carries the watchdog's stamp.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [${name}]
    verbs: [get, list, watch, create, patch]
  # Tells a stopping replica whether this is a rollout or an uninstall.
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [${name}]
    verbs: [get, list, watch]
#end
#if localRights
  # What the program asks for itself.
${localRights}
#end
#if role
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ${name}
  namespace: ${namespace}
  labels:
    app.kubernetes.io/name: ${name}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ${name}}
subjects:
  - {kind: ServiceAccount, name: ${name}, namespace: ${namespace}}
#end
#if bothRoles
---
#end
#if clusterRole
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ${name}
  labels:
    app.kubernetes.io/name: ${name}
rules:
#end
#if managed
  # Keeps the rules and the caBundle up to date, and removes them on uninstall.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [${name}]
    verbs: [get, list, watch, create, patch, delete]
  # Makes the namespace the owner of this role and its binding, so that they go
  # with it. Setting an owner needs delete; patch cannot add rights.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    resourceNames: [${name}]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [${namespace}]
    verbs: [get, list, watch]
#end
#if converts
  # Keeps the caBundle of the conversions up to date.
${conversionRules}
#end
#if auditsKinds
  # What the timed audit judges.
${auditRules}
#end
#if readsOwners
  # Tells which labels and fields a controller relies on, so that no mutation takes them away.
${ownerReads}
#end
#if readsCluster
  # What the policy looks up.
${clusterReads}
#end
#if clusterRights
  # What the program asks for itself.
${clusterRights}
#end
#if clusterRole
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ${name}
  labels:
    app.kubernetes.io/name: ${name}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ${name}}
subjects:
  - {kind: ServiceAccount, name: ${name}, namespace: ${namespace}}
#end
