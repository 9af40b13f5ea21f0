# Written by the manifests command, which replaces this file when it runs again.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: usher
  namespace: usher-system
  labels:
    app.kubernetes.io/name: usher
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: usher
  template:
    metadata:
      labels:
        app.kubernetes.io/name: usher
    spec:
      serviceAccountName: usher
      # Writes fail while no replica runs, so other Pods must not displace one.
      priorityClassName: system-cluster-critical
      # The shutdown delay, plus the 30 s that the longest review may take.
      terminationGracePeriodSeconds: 45
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: usher
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: usher
          image: usher:dev
          args:
            - serve
            - --listen=:8443
            - --ops-listen=:8080
            # Keeps serving until the API server has seen this Pod leave the Service.
            - --shutdown-delay=10s
            - --policy=/etc/usher/policy
            - --manage
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: metadata.name}
            # Three quarters of the memory limit; change the two together.
            - {name: GOMEMLIMIT, value: 384MiB}
          ports:
            - {name: https, containerPort: 8443}
            - {name: ops, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: ops}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: ops}
            timeoutSeconds: 5
          # No CPU limit: a throttled webhook delays every write that it reviews.
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: policy, mountPath: /etc/usher/policy, readOnly: true}
      volumes:
        - name: policy
          # Without it a Pod still starts, and serves the last good policy.
          configMap: {name: usher-policy, optional: true}
