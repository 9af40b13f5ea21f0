apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: no-secret
spec:
  tls:
    - {hosts: [shop.example.com], secretName: web-tls}
    - {hosts: [pay.example.com]}
  rules:
    - host: pay.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: every-host
spec:
  tls: [{hosts: [shop.example.com], secretName: web-tls}]
  defaultBackend: {service: {name: web, port: {number: 80}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: alias
  annotations: {nginx.ingress.kubernetes.io/server-alias: pay.example.net}
spec:
  tls: [{hosts: [shop.example.com], secretName: web-tls}]
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
