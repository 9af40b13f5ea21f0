apiVersion: v1
kind: Pod
metadata:
  name: borrowed-image
spec:
  containers:
    - name: app
      image: registry.example.com/infra/cni:3.1
      securityContext: {privileged: true}
      command: [sh]
---
apiVersion: v1
kind: Pod
metadata:
  name: host-process
spec:
  hostNetwork: true
  securityContext:
    windowsOptions: {hostProcess: true}
  containers:
    - name: app
      image: registry.example.com/shop/web:1.4.2
---
apiVersion: v1
kind: Pod
metadata:
  name: host-process-container
spec:
  hostNetwork: true
  containers:
    - name: app
      image: registry.example.com/shop/web:1.4.2
      securityContext:
        windowsOptions: {hostProcess: true}
