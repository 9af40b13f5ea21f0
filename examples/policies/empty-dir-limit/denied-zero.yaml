# The kubelet takes 0 for no limit.
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  volumes:
    - {name: cache, emptyDir: {sizeLimit: "0"}}
  containers:
    - name: app
      image: registry.example.com/shop/web:1.4.2
