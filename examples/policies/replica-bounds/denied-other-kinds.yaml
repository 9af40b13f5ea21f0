apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: web
spec:
  replicas: 50
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: app
          image: registry.example.com/shop/web:1.4.2
---
apiVersion: v1
kind: ReplicationController
metadata:
  name: api
spec:
  replicas: 50
  selector: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - name: app
          image: registry.example.com/shop/web:1.4.2
