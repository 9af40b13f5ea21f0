apiVersion: v1
kind: Pod
metadata:
  name: no-limit
spec:
  containers:
    - name: app
      image: registry.example.com/shop/web:1.4.2
      resources:
        requests: {memory: 16Mi}
---
apiVersion: v1
kind: Pod
metadata:
  name: zero-limit
spec:
  containers:
    - name: app
      image: registry.example.com/shop/web:1.4.2
      resources:
        requests: {cpu: 0, memory: 0}
        limits: {cpu: 0, memory: 0}
---
apiVersion: v1
kind: Pod
metadata:
  name: zero-request
spec:
  containers:
    - name: app
      image: registry.example.com/shop/web:1.4.2
      resources:
        requests: {cpu: 0, memory: 0}
        limits: {cpu: "4", memory: 8Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: whole-pod
spec:
  resources:
    requests: {memory: 128Mi}
    limits: {memory: 8Gi}
  containers:
    - name: app
      image: registry.example.com/shop/web:1.4.2
---
apiVersion: v1
kind: Pod
metadata:
  name: whole-pod-small-container
spec:
  resources:
    requests: {memory: 128Mi}
    limits: {memory: 8Gi}
  containers:
    - name: app
      image: registry.example.com/shop/web:1.4.2
      resources:
        requests: {memory: 64Mi}
        limits: {memory: 64Mi}
