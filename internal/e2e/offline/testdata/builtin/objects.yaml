apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: "app:1"}]}
status: {replicas: 3}
---
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData: {password: a}
---
apiVersion: v1
kind: Namespace
metadata: {name: labelled}
---
apiVersion: v1
kind: Pod
metadata: {name: octal}
spec:
  volumes: [{name: config, configMap: {name: web, defaultMode: 0644}}]
  containers: [{name: app, image: "app:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: boolean}
spec:
  hostPID: yes
  containers: [{name: app, image: "app:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: merged}
spec:
  containers:
    - name: app
      image: app:1
      <<: {image: "banned:1"}
