apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 80
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: app, image: "registry.example.com/released/web:1.4", resources: {limits: {memory: 16Gi}}}
