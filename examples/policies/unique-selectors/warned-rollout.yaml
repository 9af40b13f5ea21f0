# The Rollout that will take this over is applied after it.
apiVersion: v1
kind: Service
metadata:
  name: web-canary
spec:
  selector: {app: web}
  ports: [{port: 80}]
