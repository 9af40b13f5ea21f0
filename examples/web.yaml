# A Deployment for trying usher check: its memory limit is over the starter policy's bound.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: app
          image: nginx:1.27
          resources:
            requests: {memory: 1Gi}
            limits: {memory: 16Gi}
