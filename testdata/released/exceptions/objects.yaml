apiVersion: v1
kind: Pod
metadata: {name: exporter, namespace: monitoring, labels: {app: exporter}}
spec:
  hostPID: true
  containers:
    - {name: app, image: "exporter:1", securityContext: {privileged: true}}
    - {name: debug-shell, image: "busybox:latest"}
---
apiVersion: v1
kind: Pod
metadata: {name: trial, namespace: monitoring-test}
spec:
  hostPID: true
  containers: [{name: app, image: "exporter:latest"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: exporter, namespace: shop}
spec:
  replicas: 6
  selector: {matchLabels: {app: exporter}}
  template:
    metadata: {labels: {app: exporter}}
    spec:
      hostPID: true
      containers: [{name: debug-shell, image: "busybox:latest"}]
