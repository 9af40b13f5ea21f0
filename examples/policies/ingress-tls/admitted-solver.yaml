# cert-manager's solver.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: cm-acme-http-solver-x7k2p
  labels: {acme.cert-manager.io/http01-solver: "true"}
spec:
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: /.well-known/acme-challenge/Xq3_v-9kT0, pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}
