# An application that keeps to every example policy, and leaves to them what they fill in.
apiVersion: v1
kind: List
items:
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web}
    spec:
      minAvailable: 1
      selector: {matchLabels: &web {team: shop, app.kubernetes.io/name: web}}
  - apiVersion: v1
    kind: Service
    metadata: {name: web}
    spec: {selector: *web, ports: [{port: 80}]}
  - apiVersion: v1
    kind: Service
    metadata: {name: web-headless}
    spec: {selector: *web, ports: [{port: 80}], clusterIP: None}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, labels: {owner: shop}}
    spec:
      replicas: 2
      selector: {matchLabels: *web}
      template:
        metadata:
          labels: {team: shop, app.kubernetes.io/name: web, trust.example.com/inject: "true"}
          annotations: &sidecars
            metrics.example.com/inject: "true"
            secrets.example.com/inject: "true"
            secrets.example.com/role: shop
        spec:
          volumes: [{name: tmp, emptyDir: {}}]
          containers: &containers
            - name: app
              image: nginx:1.27
              readinessProbe: {tcpSocket: {port: 8080}}
              livenessProbe: {tcpSocket: {port: 8080}}
              securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: web}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
      minReplicas: 2
      maxReplicas: 5
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      replicas: 2
      serviceName: db
      podManagementPolicy: Parallel
      selector: {matchLabels: &db {team: shop, app.kubernetes.io/name: db}}
      template:
        metadata: {labels: *db}
        spec: {containers: *containers}
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {storageClassName: standard, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: report}
    spec:
      template:
        metadata:
          labels: {team: shop, app.kubernetes.io/name: report, tier: batch}
          annotations: *sidecars
        spec: {restartPolicy: Never, containers: *containers}
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: web}
    spec:
      tls: [{hosts: [NAMESPACE.example.com], secretName: web-tls}]
      rules:
        - host: NAMESPACE.example.com
          http:
            paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]
