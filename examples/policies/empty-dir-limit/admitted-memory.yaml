# These count towards the Pod's memory, and use no disk.
apiVersion: v1
kind: Pod
metadata:
  name: training
spec:
  volumes:
    - {name: shm, emptyDir: {medium: Memory}}
    - {name: model, emptyDir: {medium: Memory, sizeLimit: 16Gi}}
  containers:
    - name: app
      image: registry.example.com/shop/web:1.4.2
