apiVersion: v1
kind: Service
metadata:
  name: direct
spec:
  type: LoadBalancer
  allocateLoadBalancerNodePorts: false
  selector: {app: web}
  ports: [{port: 80}]
---
apiVersion: v1
kind: Namespace
metadata:
  name: ingress-nginx
---
apiVersion: v1
kind: Service
metadata:
  name: controller
  namespace: ingress-nginx
spec:
  type: LoadBalancer
  selector: {app: web}
  ports: [{port: 80}]
