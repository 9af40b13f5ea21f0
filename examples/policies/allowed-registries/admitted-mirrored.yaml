# What registry-mirror makes of redis:7.
apiVersion: v1
kind: Pod
metadata:
  name: cache
spec:
  containers:
    - name: app
      image: mirror.example.com/hub/library/redis:7
