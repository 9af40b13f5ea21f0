{{/*
The group and resource of a kind, written as in a policy: [group/][version/]Kind[(plural)].
Takes the kind and the chart's files, and gives them as the start of an RBAC rule.
*/}}
{{- define "usher.resource" -}}
{{- $parts := splitList "/" .kind -}}
{{- $kind := regexFind "^[A-Za-z0-9]+" (last $parts) -}}
{{- $group := "" -}}
{{- range initial $parts -}}
  {{- if not (regexMatch `^(\*|v\d+((alpha|beta)\d+)?)$` .) }}{{ $group = . }}{{ end -}}
{{- end -}}
{{- if not $group -}}
  {{- range $candidate, $kinds := .files.Get "files/groups.yaml" | fromYaml -}}
    {{- if has $kind $kinds }}{{ $group = $candidate }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- if not $group -}}
  {{- fail (printf "%s is not a built-in kind: give its group, as in example.com/v1/%s" $kind $kind) -}}
{{- end -}}

{{- $plural := lower $kind -}}
{{- if contains "(" .kind -}}
  {{- $plural = regexFind `\(.*\)` .kind | trimAll "()" -}}
{{- else if eq $plural "endpoints" -}}
{{- else if regexMatch "(s|x|z|ch|sh)$" $plural -}}
  {{- $plural = print $plural "es" -}}
{{- else if regexMatch "[^aeou]y$" $plural -}}
  {{- $plural = print (trimSuffix "y" $plural) "ies" -}}
{{- else -}}
  {{- $plural = print $plural "s" -}}
{{- end -}}
{{- if and (eq $group "core") (eq $plural "secrets") -}}
  {{- fail "look-ups and the timed audit cannot read Secrets, so the chart gives no rights to them" -}}
{{- end -}}
apiGroups: [{{ eq $group "core" | ternary "" $group | quote }}]
resources: [{{ quote $plural }}]
{{- end -}}

{{/* The RBAC rules for "reads" and "rights", by namespace. Those for every namespace are under "*". */}}
{{- define "usher.reads" -}}
{{- $rules := dict -}}
{{- range .Values.reads -}}
  {{- $read := kindIs "string" . | ternary (dict "kind" .) . -}}
  {{- $rule := include "usher.resource" (dict "kind" $read.kind "files" $.Files) | fromYaml -}}
  {{- $_ := set $rule "verbs" (list "get" "list" "watch") -}}
  {{- if and $read.name (not (contains "${{" $read.name)) -}}
    {{- $_ := set $rule "resourceNames" (list $read.name) -}}
  {{- end -}}
  {{- $namespace := $read.namespace | default "*" -}}
  {{- $_ := set $rules $namespace (append (get $rules $namespace | default list) $rule) -}}
{{- end -}}
{{- range .Values.rights -}}
  {{- $namespace := .namespace | default "*" -}}
  {{- $_ := set $rules $namespace (append (get $rules $namespace | default list) (omit . "namespace")) -}}
{{- end -}}
{{- toYaml $rules -}}
{{- end -}}

{{/* The RBAC rules for the timed audit. With Pods it lists all that decides what a new Pod would be. */}}
{{- define "usher.auditRules" -}}
{{- $kinds := append (.Values.audit.kinds | default list) "Namespace" -}}
{{- if or (has "Pod" $kinds) (has "v1/Pod" $kinds) -}}
  {{- $kinds = concat $kinds (list "Deployment" "ReplicaSet" "StatefulSet" "DaemonSet" "Job" "CronJob" "ReplicationController" "PodTemplate" "LimitRange") -}}
{{- end -}}
{{- $rules := list -}}
{{- range uniq $kinds -}}
  {{- $rule := include "usher.resource" (dict "kind" . "files" $.Files) | fromYaml -}}
  {{- $rules = append $rules (set $rule "verbs" (list "list")) -}}
{{- end -}}
{{- toYaml $rules -}}
{{- end -}}
