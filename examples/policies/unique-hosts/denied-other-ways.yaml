# This would get a certificate for another team's host.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: like-a-solver
  labels: {acme.cert-manager.io/http01-solver: "true"}
spec:
  rules:
    - host: pay.example.com
      http:
        paths:
          - {path: /.well-known/acme-challenge/Xq3_v-9kT0, pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: alias
  annotations: {nginx.ingress.kubernetes.io/server-alias: pay.example.com}
spec:
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
