# A disruption budget names the Pods that it is for, and does not forbid every eviction outright.
# A minAvailable can still be too high for its workload: see budget-below-replicas.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: budget-allows-drain
    match:
      kinds: [PodDisruptionBudget]
    require:
      # Kubernetes takes 00% for 0%, and a budget with neither field allows no eviction.
      - anyOf:
          - {path: spec.maxUnavailable, regex: "[1-9][0-9]*%?"}
          - {path: spec.minAvailable, regex: "[0-9]+|[0-9]{1,2}%"}
    advice: set maxUnavailable above 0, or minAvailable below 100%

  - name: budget-selects
    match:
      kinds: [PodDisruptionBudget]
    require:
      - anyOf:
          - {path: spec.selector.matchLabels, count: {min: 1}}
          - {path: "spec.selector.matchExpressions[operator=In]", present: true}
          - {path: "spec.selector.matchExpressions[operator=Exists]", present: true}
    advice: a selector that asks for no label covers other Pods of the namespace too
