# Istio's webhook would not know its placeholder under another name.
apiVersion: v1
kind: Pod
metadata:
  name: gateway
spec:
  containers:
    - name: istio-proxy
      image: auto
