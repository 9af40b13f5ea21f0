apiVersion: usher.internal/v1
kind: Policy
name: workloads
action: warn
failurePolicy: Fail
namespaceSelector:
  matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kube-node-lease]}
    - {key: env, operator: In, values: [prod]}
values:
  workloads_replicas: 20
  workloads_teams: [shop, search]
  workloads_registries: 'registry\.example\.com/|mirror\.example\.com/'
rules:
  - name: workloads
    match:
      kinds: [Pod, Deployment]
      where:
        - every: $request.userInfo.groups
          require: [{path: $it, noneOf: ["system:nodes"]}]
        - anyOf:
            - {path: $pod.spec.securityContext.runAsNonRoot, noneOf: [true]}
            - {path: $container.securityContext.runAsNonRoot, present: true}
        - {path: $container.securityContext.runAsNonRoot, noneOf: [true]}
    deny: run as another user than root

  - name: workloads-2
    match:
      kinds: [Deployment]
      where:
        - every: $request.userInfo.groups
          require: [{path: $it, noneOf: ["system:nodes"]}]
        - not: {path: spec.replicas, max: "${{ $values.workloads_replicas }}"}
    deny: ask before you run more than 20

  - name: workloads-3
    match:
      kinds: [Pod, Deployment]
      where:
        - every: $request.userInfo.groups
          require: [{path: $it, noneOf: ["system:nodes"]}]
        - {path: metadata.labels.team, noneOf: "${{ $values.workloads_teams }}"}
    deny: "… has no known team"

  - name: workloads-4
    match:
      kinds: [Pod, Deployment]
      where:
        - every: $request.userInfo.groups
          require: [{path: $it, noneOf: ["system:nodes"]}]
        - not: {path: $container.image, regex: "(?s)(${{ $values.workloads_registries }}).*"}
    deny: use a registry of ours
---
apiVersion: usher.internal/v1
kind: Policy
name: locked-settings
includeNamespaces: [kube-system, kube-node-lease]
objectSelector:
  matchLabels: {locked: "true"}
matchConditions:
  - name: may-not-unlock
    expression: "!authorizer.requestResource.check('unlock').allowed()"
rules:
  - name: locked-settings
    match:
      kinds: [ConfigMap]
      operations: [UPDATE]
      where:
        - {path: metadata.name, equals: settings}
    require:
      - anyOf:
          - allOf:
              - {path: data, count: {min: 1}}
              - {path: $old.data, count: {min: 1}}
              - {path: data, equals: "${{ $old.data }}"}
          - allOf:
              - {path: data, count: {max: 0}}
              - {path: $old.data, count: {max: 0}}
    advice: these settings are locked
