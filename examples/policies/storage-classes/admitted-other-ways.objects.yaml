apiVersion: v1
kind: Namespace
metadata:
  name: platform
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: storage-classes
  namespace: platform
data:
  analytics: standard, fast
