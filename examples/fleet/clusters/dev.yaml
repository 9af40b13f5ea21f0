apiVersion: usher.internal/v1
kind: Values
values:
  registries: [registry.example.com, docker.io]
  tagAction: warn
  maxReplicas: 3
  maxMemory: 2Gi
  nodeAgents: []
