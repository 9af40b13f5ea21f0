# An Argo Rollout is held to the same rules as a Deployment. That goes for the rules of this policy alone.
apiVersion: usher.internal/v1
kind: Policy
workloads:
  argoproj.io/v1alpha1/Rollout: spec.template
rules:
  # A mutation is for Pods alone unless it names its kinds.
  - name: workload-memory
    match:
      kinds: [Deployment, Rollout]
    defaultResources:
      limits: {memory: 256Mi}
  # A check is for Pods and for every workload, which now includes Rollouts.
  - name: workload-tags
    requireImages: {denyTags: [latest]}
  - name: workload-replicas
    match:
      kinds: [Deployment, Rollout]
    require:
      - {path: spec.replicas, max: 20, optional: true}
  - name: rollout-replicas
    match:
      kinds: [Rollout]
    require:
      - {path: spec.strategy.blueGreen.previewReplicaCount, max: 20, optional: true}
      - {path: "spec.strategy.canary.steps[*].setCanaryScale.replicas", max: 20, optional: true}
      - {path: "spec.strategy.canary.steps[*].experiment.templates[*].replicas", max: 20, optional: true}
