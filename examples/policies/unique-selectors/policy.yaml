# A Service with the selector, the type and a port of another gets a warning, since it is usually a copy that was not edited.
# It is not refused: the stable and canary Services of an Argo Rollout look just the same until the Rollout takes them over.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: unique-selectors
    action: warn
    match:
      kinds: [Service]
      where:
        - {path: spec.selector, present: true}
        - {path: spec.selector.rollouts-pod-template-hash, present: false}
        - &notHeadless {path: spec.clusterIP, noneOf: [None]}
    lookup:
      same:
        kind: Service
        where:
          - {path: spec.selector, equals: "${{ spec.selector }}"}
          - {path: spec.type, equals: "${{ spec.type }}"}
          - {path: "spec.ports[*].port", oneOf: "${{ spec.ports[*].port }}"}
          - *notHeadless
    require:
      - {path: $lookup.same, present: false}
    advice: use that Service, or select other Pods
