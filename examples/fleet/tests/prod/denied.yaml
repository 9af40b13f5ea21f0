apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: app, image: "registry.example.com/builds/web", resources: {limits: {memory: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: agent, namespace: monitoring}
spec:
  containers:
    - name: agent
      image: registry.example.com/released/agent:2.0
      volumeMounts: [{name: logs, mountPath: /logs}]
  volumes: [{name: logs, hostPath: {path: /var/log}}]
