apiVersion: v1
kind: Pod
metadata:
  name: db
  annotations: {metrics.example.com/inject: "true"}
spec:
  containers:
    - name: metrics
      image: registry.example.com/shop/web:1.4.2
      ports: [{name: metrics, containerPort: 9187}]
