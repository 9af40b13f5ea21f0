apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: app
      image: registry.example.com/shop/web:1.4.2
      securityContext:
        privileged: true
        capabilities: {drop: [ALL]}
