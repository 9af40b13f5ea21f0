apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - {name: app, image: "app:1", resources: {limits: {memory: 1Gi}}}
