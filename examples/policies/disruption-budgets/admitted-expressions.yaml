apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: web
spec:
  minAvailable: 2
  selector:
    matchExpressions:
      - {key: app, operator: In, values: [web, api]}
      - {key: job-name, operator: DoesNotExist}
