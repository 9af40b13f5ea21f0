# No container asks for too little or too much, at creation or by a resize. It need not have a CPU limit.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: resource-bounds
    requireResources:
      requests: [cpu, memory]
      limits: [memory]
      min: {cpu: 10m, memory: 16Mi}
      max: {cpu: 4, memory: 8Gi}
