{{- $name := include "usher.name" . -}}
{{- $reads := include "usher.reads" . | fromYaml -}}
{{- $reasons := list "policynotloaded" "missingright" "entriesrefused" "cachefull" "cachefailing" "unreachable" "cannotmanage" -}}
# Every right names its one object. That holds for create too, because the
# server creates by server-side apply, and for list and watch, which select by name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "usher.metadata" . }}
rules:
  # The CA and the serving certificate.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $name }}-tls]
    verbs: [get, list, watch, create, patch]
  # The policy, which the server need not wait for the kubelet to deliver. An annotation says which is in force.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $name }}-policy]
    verbs: [get, list, watch, patch]
  # One Event for each kind of fault.
  - apiGroups: [""]
    resources: [events]
    resourceNames: [{{ range $i, $reason := $reasons }}{{ if $i }}, {{ end }}{{ $name }}.{{ $reason }}{{ end }}]
    verbs: [create, patch]
  # The last good policy, and how far a change of policy has come.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $name }}-state]
    verbs: [get, list, watch, create, patch]
  # Elects the replica that writes, and carries the watchdog's stamp.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ quote $name }}]
    verbs: [get, list, watch, create, patch]
  # Tells a stopping replica whether this is a rollout or an uninstall.
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [{{ quote $name }}]
    verbs: [get, list, watch]
  {{- with .Values.localRights }}
  # What the program asks for itself.
  {{- toYaml . | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "usher.metadata" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ quote $name }}}
{{ include "usher.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "usher.clusterMetadata" . }}
rules:
  # Keeps the rules and the caBundle up to date, and removes them on uninstall.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ quote $name }}]
    verbs: [get, list, watch, create, patch, delete]
  # Makes this role the owner of the configurations, so that they go with it.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [{{ quote $name }}]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [{{ quote .Release.Namespace }}]
    verbs: [get, list, watch]
  {{- if ne (toString .Values.readOwners) "false" }}
  # Tells which labels and fields a controller relies on, so that no mutation takes them away.
  - {apiGroups: [""], resources: [replicationcontrollers], verbs: [get]}
  - {apiGroups: [apps], resources: [daemonsets, deployments, replicasets, statefulsets], verbs: [get]}
  - {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [get]}
  {{- end }}
  {{- if .Values.audit.interval }}
  # What the timed audit judges.
  {{- include "usher.auditRules" . | nindent 2 }}
  {{- end }}
  {{- with get $reads "*" }}
  # What the policy reads, and what a Go program asks for.
  {{- toYaml . | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "usher.clusterMetadata" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $name }}}
{{ include "usher.subjects" . }}
{{- range $namespace, $rules := omit $reads "*" }}
{{- $metadata := dict "name" (print $name "-reads") "namespace" $namespace "labels" (include "usher.labels" $ | fromYaml) }}
---
# What the policy reads in one namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-reads}
{{ include "usher.subjects" $ }}
{{- end }}
