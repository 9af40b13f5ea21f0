# A HorizontalPodAutoscaler stays between 2 and 20 replicas, and its maximum is above its minimum.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: autoscaler-bounds
    match:
      kinds: [HorizontalPodAutoscaler]
    require:
      - {path: spec.minReplicas, min: 2}
      - {path: spec.maxReplicas, above: "${{ spec.minReplicas }}", max: 20}
