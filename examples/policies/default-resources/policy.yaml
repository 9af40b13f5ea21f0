# Containers get modest requests and a memory limit where they have none. Debug containers cannot have any.
# If your namespaces have LimitRanges, add "limitRanges: true" to keep these amounts within them.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: default-resources
    defaultResources:
      requests: {cpu: 100m, memory: 128Mi}
      limits: {memory: 256Mi}

  - name: resources-set
    requireResources:
      requests: [cpu, memory]
      limits: [memory]
