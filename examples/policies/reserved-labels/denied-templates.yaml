apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web, platform.example.com/trusted: "true"}
    spec:
      containers:
        - name: app
          image: registry.example.com/shop/web:1.4.2
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: pods
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template:
        metadata:
          labels: {platform.example.com/trusted: "true"}
        spec:
          restartPolicy: Never
          containers:
            - name: app
              image: registry.example.com/shop/web:1.4.2
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: jobs
spec:
  schedule: "@daily"
  jobTemplate:
    metadata:
      labels: {platform.example.com/trusted: "true"}
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: app
              image: registry.example.com/shop/web:1.4.2
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  volumeClaimTemplates:
    - metadata: {name: data, labels: {platform.example.com/trusted: "true"}}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      containers:
        - name: app
          image: registry.example.com/shop/web:1.4.2
---
apiVersion: v1
kind: Pod
metadata:
  name: scratch
spec:
  volumes:
    - name: scratch
      ephemeral:
        volumeClaimTemplate:
          metadata:
            labels: {platform.example.com/trusted: "true"}
          spec:
            accessModes: [ReadWriteOnce]
            resources:
              requests: {storage: 10Gi}
  containers:
    - name: app
      image: registry.example.com/shop/web:1.4.2
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: gpu
spec:
  metadata:
    labels: {platform.example.com/trusted: "true"}
  spec:
    devices:
      requests: [{name: gpu, exactly: {deviceClassName: gpu}}]
