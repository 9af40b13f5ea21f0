apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: labelled
  labels: {acme.cert-manager.io/http01-solver: "true"}
spec:
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: second-path
  labels: {acme.cert-manager.io/http01-solver: "true"}
spec:
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: /.well-known/acme-challenge/Xq3_v-9kT0, pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: pattern
  labels: {acme.cert-manager.io/http01-solver: "true"}
spec:
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: "/.well-known/acme-challenge/x|/.*", pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}
