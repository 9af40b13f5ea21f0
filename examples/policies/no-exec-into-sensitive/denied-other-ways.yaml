# kubectl debug vault --image=busybox:1.37 --target=app
apiVersion: admission.k8s.io/v1
kind: AdmissionReview
request:
  uid: example
  operation: UPDATE
  kind: {version: v1, kind: Pod}
  resource: {version: v1, resource: pods}
  subResource: ephemeralcontainers
  namespace: default
  name: vault
  userInfo: {username: "dev"}
  object:
    apiVersion: v1
    kind: Pod
    metadata:
      name: vault
      namespace: default
      labels: {app: vault, sensitive: "true"}
    spec:
      containers:
        - name: app
          image: registry.example.com/shop/vault:1.4.2
      ephemeralContainers:
        - {name: debugger, image: "busybox:1.37", targetContainerName: app}
  oldObject:
    apiVersion: v1
    kind: Pod
    metadata:
      name: vault
      namespace: default
      labels: {app: vault, sensitive: "true"}
    spec:
      containers:
        - name: app
          image: registry.example.com/shop/vault:1.4.2
---
# kubectl label pod vault sensitive-
apiVersion: admission.k8s.io/v1
kind: AdmissionReview
request:
  uid: example
  operation: UPDATE
  kind: {version: v1, kind: Pod}
  resource: {version: v1, resource: pods}
  namespace: default
  name: vault
  userInfo: {username: "dev"}
  object:
    apiVersion: v1
    kind: Pod
    metadata:
      name: vault
      namespace: default
      labels: {app: vault}
    spec:
      containers:
        - name: app
          image: registry.example.com/shop/vault:1.4.2
  oldObject:
    apiVersion: v1
    kind: Pod
    metadata:
      name: vault
      namespace: default
      labels: {app: vault, sensitive: "true"}
    spec:
      containers:
        - name: app
          image: registry.example.com/shop/vault:1.4.2
