apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: workloads}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kube-node-lease]}]
    resourceRules:
      - {apiGroups: ["", apps], apiVersions: [v1], resources: [pods, deployments, daemonsets], operations: [CREATE, UPDATE], scope: Namespaced}
    excludeResourceRules:
      - {apiGroups: [apps], apiVersions: ["*"], resources: [daemonsets], operations: ["*"]}
  matchConditions:
    - {name: not-a-node, expression: "!('system:nodes' in request.userInfo.groups)"}
  variables:
    - {name: pod, expression: "object.kind == 'Pod' ? object.spec : object.spec.template.spec"}
    - {name: containers, expression: "variables.pod.containers + variables.pod.?initContainers.orValue([]) + variables.pod.?ephemeralContainers.orValue([])"}
  validations:
    - expression: >-
        variables.pod.securityContext.?runAsNonRoot.orValue(false) && variables.containers.all(c, c.?securityContext.?runAsNonRoot.orValue(true))
        || variables.containers.all(c, c.?securityContext.?runAsNonRoot.orValue(false))
      message: run as another user than root
      reason: Forbidden
    - expression: object.kind != 'Deployment' || object.spec.replicas <= int(params.data.replicas)
      messageExpression: "'ask before you run more than ' + params.data.replicas"
    - expression: object.metadata.?labels.team.orValue('') in params.data.teams.split(',')
      messageExpression: "object.metadata.name + ' has no known team'"
    - expression: variables.containers.all(c, params.data.registries.split(',').exists(r, c.image.startsWith(r)))
      message: use a registry of ours
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: workloads-in-production}
spec:
  policyName: workloads
  validationActions: [Warn, Audit]
  paramRef: {name: production, namespace: platform, parameterNotFoundAction: Deny}
  matchResources:
    namespaceSelector: {matchLabels: {env: prod}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: production, namespace: platform}
data: {replicas: "20", teams: "shop,search", registries: "registry.example.com/,mirror.example.com/"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: locked-settings}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {locked: "true"}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], resourceNames: [settings], operations: [UPDATE]}
  matchConditions:
    - {name: may-not-unlock, expression: "!authorizer.requestResource.check('unlock').allowed()"}
  validations:
    - {expression: "object.?data == oldObject.?data", message: these settings are locked}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: locked-settings}
spec: {policyName: locked-settings, validationActions: [Deny]}
