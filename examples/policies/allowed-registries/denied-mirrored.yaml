# What registry-mirror makes of someone/tool:1.
apiVersion: v1
kind: Pod
metadata:
  name: tool
spec:
  containers:
    - name: app
      image: mirror.example.com/hub/someone/tool:1
