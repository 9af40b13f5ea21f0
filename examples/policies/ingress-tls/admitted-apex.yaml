apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: home
spec:
  tls: [{hosts: [example.com], secretName: home-tls}]
  rules:
    - host: example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
