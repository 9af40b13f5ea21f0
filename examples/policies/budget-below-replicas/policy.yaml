# A Deployment cannot have so few replicas that its disruption budget stops a drain. Lower the budget first.
# A budget that is too high only gets a warning, since Helm raises the budget before the replicas.
# A percentage is not compared, and each Deployment counts alone. One that leaves its replicas
# to an autoscaler starts with 1, so give it maxUnavailable.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: replicas-above-budget
    match:
      kinds: [Deployment, Deployment/scale]
      where: [&running {path: spec.replicas, min: 1}]
    lookup:
      budget:
        kind: PodDisruptionBudget
        where:
          - &tooHigh {path: spec.minAvailable, min: "${{ spec.replicas }}"}
          - {path: spec.selector, selects: "${{ spec.template.metadata.labels }}", optional: true}
    require:
      - {path: $lookup.budget, present: false}
    advice: &advice keep minAvailable below the Deployment's replicas, or use maxUnavailable

  # A request to scale has no template, so the rule above finds no budget for it.
  - name: scale-above-budget
    match:
      kinds: [Deployment/scale]
      where: [*running]
    except:
      - users: ["system:serviceaccount:kube-system:horizontal-pod-autoscaler"]
        action: warn
        reason: an autoscaler that is refused stays at its peak
      - where: [{path: $old.spec.replicas, min: 1, below: "${{ spec.replicas }}"}]
        action: warn
        reason: it had too few already, and gets more
    lookup:
      app: {kind: Deployment, name: "${{ metadata.name }}"}
      budget:
        kind: PodDisruptionBudget
        where:
          - {path: spec.selector, selects: "${{ $lookup.app.spec.template.metadata.labels }}"}
          - *tooHigh
    require:
      - {path: $lookup.budget, present: false}
    advice: *advice

  - name: budget-below-replicas
    action: warn
    match:
      kinds: [PodDisruptionBudget]
      where: [{path: spec.minAvailable, min: 1}] # not a percentage
    lookup:
      blocked:
        kind: Deployment
        where:
          - {path: spec.template.metadata.labels, selectedBy: "${{ spec.selector }}", optional: true}
          - {path: spec.replicas, min: 1, max: "${{ spec.minAvailable }}"}
    require: [{path: $lookup.blocked, present: false}]
    advice: *advice
