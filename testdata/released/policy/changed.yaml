apiVersion: v1
kind: Pod
metadata:
  name: web
  annotations:
    secrets.example.com/inject: "true"
    secrets.example.com/role: shop
spec:
  containers:
    - name: app
      image: registry.example.com/shop/web:1.4.2
