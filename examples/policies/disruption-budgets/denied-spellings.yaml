apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: zeros
spec:
  maxUnavailable: 00%
  selector:
    matchLabels: {app: zeros}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: all
spec:
  minAvailable: 0100%
  selector:
    matchLabels: {app: all}
---
# With neither field, no Pod may be evicted.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: neither
spec:
  selector:
    matchLabels: {app: neither}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: everything
spec:
  maxUnavailable: 1
  selector:
    matchExpressions: [{key: nothing, operator: DoesNotExist}]
