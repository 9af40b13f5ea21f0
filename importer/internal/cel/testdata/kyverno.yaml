apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: host-mounts}
spec:
  validationActions: [Deny]
  failurePolicy: Ignore
  webhookConfiguration: {timeoutSeconds: 5}
  evaluation: {mode: Kubernetes, admission: {enabled: true}, background: {enabled: true}}
  autogen: {podControllers: {controllers: [deployments, cronjobs]}}
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}]
  matchConditions:
    - {name: not-legacy, expression: "object.metadata.namespace != 'legacy'"}
  variables:
    - {name: containers, expression: "object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])"}
  validations:
    - expression: >-
        object.spec.?volumes.orValue([]).filter(v, has(v.hostPath)).all(v,
        variables.containers.all(c, c.?volumeMounts.orValue([]).all(m, m.name != v.name || m.?readOnly.orValue(false))))
      message: mount the host read-only
---
apiVersion: policies.kyverno.io/v1
kind: PolicyException
metadata: {name: log-shipper, namespace: platform}
spec:
  policyRefs: [{name: host-mounts, kind: ValidatingPolicy}]
  reportResult: skip
  matchConditions:
    - {name: shipper, expression: "object.metadata.namespace == 'logs' && object.metadata.name.startsWith('shipper')"}
---
apiVersion: policies.kyverno.io/v1
kind: NamespacedMutatingPolicy
metadata: {name: shop-defaults, namespace: shop}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE, UPDATE]}]
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: "Object{metadata: Object.metadata{labels: {'team': object.metadata.?labels.team.orValue('shop')}}}"
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          object.spec.template.spec.containers.map(c, JSONPatch{op: 'add', value: 'Always',
          path: '/spec/template/spec/containers/' + string(object.spec.template.spec.containers.indexOf(c)) + '/imagePullPolicy'})
