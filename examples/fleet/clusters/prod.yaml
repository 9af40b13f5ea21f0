apiVersion: usher.internal/v1
kind: Values
values:
  registries: [registry.example.com/released]
  maxReplicas: 100
  maxMemory: 16Gi
