apiVersion: usher.internal/v1
kind: Values
values:
  maxReplicas: 10
