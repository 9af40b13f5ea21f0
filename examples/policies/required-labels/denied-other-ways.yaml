apiVersion: v1
kind: Pod
metadata:
  name: empty
  labels: {team: shop, app.kubernetes.io/name: ""}
spec:
  containers:
    - name: app
      image: registry.example.com/shop/web:1.4.2
---
# Someone else makes a Pod like the solver of cert-manager.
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
