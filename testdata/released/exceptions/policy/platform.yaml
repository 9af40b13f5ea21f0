apiVersion: usher.internal/v1
kind: Policy
name: platform
rules:
  - {name: pod-security, podSecurity: baseline}
  - {name: tags, requireImages: {denyTags: [latest]}}
  - {name: replicas, match: {kinds: [Deployment]}, require: [{path: spec.replicas, max: 5}]}
