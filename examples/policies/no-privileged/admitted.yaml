apiVersion: v1
kind: Namespace
metadata:
  name: network
---
apiVersion: v1
kind: Pod
metadata:
  name: network
  namespace: network
spec:
  containers:
    - name: app
      image: registry.example.com/infra/cni:3.1
      securityContext: {privileged: true}
