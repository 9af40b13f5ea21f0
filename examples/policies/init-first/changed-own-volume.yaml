apiVersion: v1
kind: Pod
metadata:
  name: web
  labels: {trust.example.com/inject: "true"}
spec:
  volumes: [{name: trust, emptyDir: {}}]
  containers:
    - name: app
      image: registry.example.com/shop/web:1.4.2
