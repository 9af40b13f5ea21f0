apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: preview
spec:
  replicas: 3
  strategy:
    blueGreen: {activeService: web, previewReplicaCount: 50}
  selector:
    matchLabels: {app: preview}
  template:
    metadata:
      labels: {app: preview}
    spec:
      containers:
        - name: app
          image: registry.example.com/shop/web:1.4.2
          resources:
            limits: {memory: 1Gi}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: canary
spec:
  replicas: 3
  strategy:
    canary:
      steps:
        - setCanaryScale: {replicas: 50}
        - experiment:
            templates: [{name: trial, specRef: canary, replicas: 50}]
  selector:
    matchLabels: {app: canary}
  template:
    metadata:
      labels: {app: canary}
    spec:
      containers:
        - name: app
          image: registry.example.com/shop/web:1.4.2
          resources:
            limits: {memory: 1Gi}
