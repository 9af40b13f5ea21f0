# Memory has a limit of at most twice the request, and a CPU limit, if there is one, is at most four times the request.
# Small limits are free of that, such as those of cert-manager's solvers and those that default-resources gives.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: memory-ratio
    except:
      - where: [{path: $container.resources.limits.memory, max: 256Mi}]
    requireResources:
      limits: [memory]
      maxRatio: {memory: 2}

  - name: cpu-ratio
    except:
      - where: [{path: $container.resources.limits.cpu, max: 100m}]
    requireResources:
      maxRatio: {cpu: 4}
