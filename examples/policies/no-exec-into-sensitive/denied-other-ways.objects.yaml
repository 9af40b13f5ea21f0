apiVersion: v1
kind: Pod
metadata:
  name: vault
  labels: {app: vault, sensitive: "true"}
spec:
  containers:
    - name: app
      image: registry.example.com/shop/vault:1.4.2
