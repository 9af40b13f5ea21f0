# A volume with no source is an emptyDir.
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  volumes:
    - {name: cache}
  containers:
    - name: app
      image: registry.example.com/shop/web:1.4.2
