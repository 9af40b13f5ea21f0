apiVersion: v1
kind: Service
metadata:
  name: web-metrics
spec:
  selector: {app: web}
  ports: [{port: 9090}]
---
apiVersion: v1
kind: Service
metadata:
  name: web-headless
spec:
  clusterIP: None
  selector: {app: web}
  ports: [{port: 80}]
---
# Here the headless one came first.
apiVersion: v1
kind: Service
metadata:
  name: db
spec:
  selector: {app: db}
  ports: [{port: 80}]
---
apiVersion: v1
kind: Service
metadata:
  name: web-public
spec:
  type: LoadBalancer
  selector: {app: web}
  ports: [{port: 80}]
---
# Between two releases, a Rollout points both of its Services at the same Pods.
apiVersion: v1
kind: Service
metadata:
  name: web-canary
spec:
  selector: {app: web, rollouts-pod-template-hash: 7bf84f9696}
  ports: [{port: 80}]
