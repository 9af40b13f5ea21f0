apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: app
      image: registry.example.com/shop/web:1.4.2
      env:
        - {name: db_password, value: change-me}
        - {name: API_KEY, value: change-me}
        - {name: CLIENT_SECRET, value: change-me}
