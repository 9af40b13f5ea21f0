{{- $name := include "usher.name" . -}}
# The server adds the policy's entries to these objects, each with its caBundle,
# once it can answer them. An upgrade leaves those entries alone.
# The annotation keeps AKS from changing which namespaces they cover.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
{{ include "usher.clusterMetadata" . }}
  annotations: {admissions.enforcer/disabled: "true"}
webhooks:
  - name: watchdog.{{ $name }}.usher.internal
    clientConfig:
      service: {namespace: {{ quote .Release.Namespace }}, name: {{ quote $name }}, path: /watchdog, port: 443}
    rules:
      - operations: [UPDATE]
        apiGroups: [coordination.k8s.io]
        apiVersions: [v1]
        resources: [leases]
        scope: "*"
      - operations: [UPDATE]
        apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments]
        scope: "*"
    failurePolicy: Ignore
    matchPolicy: Equivalent
    sideEffects: NoneOnDryRun
    timeoutSeconds: 2
    admissionReviewVersions: [v1]
    reinvocationPolicy: IfNeeded
    matchConditions:
      - name: own-lease
        expression: request.name == "{{ $name }}"
      - name: own-namespace
        expression: request.namespace == "{{ .Release.Namespace }}"
      - name: or-handover
        expression: request.kind.kind == "Lease" || object.metadata.?annotations[?"usher.internal/register"].hasValue() && !oldObject.metadata.?annotations[?"usher.internal/register"].hasValue()
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
{{ include "usher.clusterMetadata" . }}
  annotations: {admissions.enforcer/disabled: "true"}
