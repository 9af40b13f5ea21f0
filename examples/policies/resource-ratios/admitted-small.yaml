# cert-manager's solver.
apiVersion: v1
kind: Pod
metadata:
  name: cm-acme-http-solver-x7k2p
  namespace: default
  labels: {acme.cert-manager.io/http01-solver: "true"}
spec:
  containers:
    - name: acmesolver
      image: quay.io/jetstack/cert-manager-acmesolver:v1.18.2
      resources:
        requests: {cpu: 10m, memory: 64Mi}
        limits: {cpu: 100m, memory: 64Mi}
---
# With the limit that default-resources gives it.
apiVersion: v1
kind: Pod
metadata:
  name: small
spec:
  containers:
    - name: app
      image: registry.example.com/shop/web:1.4.2
      resources:
        requests: {memory: 32Mi}
        limits: {memory: 256Mi}
