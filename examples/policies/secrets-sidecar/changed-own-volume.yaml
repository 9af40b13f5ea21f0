# The secrets do not go to the Pod's own volume, which is on disk.
apiVersion: v1
kind: Pod
metadata:
  name: web
  annotations: {secrets.example.com/inject: "true", secrets.example.com/role: shop}
spec:
  volumes: [{name: secrets, emptyDir: {}}]
  containers:
    - name: app
      image: registry.example.com/shop/web:1.4.2
