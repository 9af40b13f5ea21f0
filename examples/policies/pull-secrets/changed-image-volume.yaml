apiVersion: v1
kind: Pod
metadata:
  name: model
spec:
  volumes:
    - {name: model, image: {reference: "registry.example.com/shop/model:3"}}
  containers:
    - name: app
      image: nginx:1.27
