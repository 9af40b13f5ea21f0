# Each rule is for one version of the autoscaler, and a cluster converts the other.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: bounds
    match: {kinds: [HorizontalPodAutoscaler]}
    require:
      - {path: spec.maxReplicas, max: 20}
      - {path: "spec.metrics[*].resource.target.averageUtilization", min: 30, optional: true}
  - name: not-too-busy
    match: {kinds: [autoscaling/v1/HorizontalPodAutoscaler]}
    require: [{path: spec.targetCPUUtilizationPercentage, max: 90, optional: true}]
  - name: owner
    match: {kinds: ["*"], labels: {owned: "true"}}
    require: [{path: metadata.labels.owner, present: true}]
  - name: spare
    match: {kinds: [autoscaling/v1/HorizontalPodAutoscaler], names: [spared]}
    set: [{path: spec.minReplicas, value: 2}]
  - name: not-in-v1
    match: {kinds: [HorizontalPodAutoscaler], names: [retired], where: [{path: $request.requestKind.version, equals: v1}]}
    deny: write it in v2
  - name: not-in-any-version
    match: {kinds: [autoscaling/v1/HorizontalPodAutoscaler], names: [banned]}
    deny: no autoscaler
