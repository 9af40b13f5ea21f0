apiVersion: apps/v1
kind: Deployment
metadata:
  name: ${name}
  namespace: ${namespace}
  labels:
    app.kubernetes.io/name: ${name}
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: ${name}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ${name}
    spec:
      serviceAccountName: ${name}
#if mounted
      automountServiceAccountToken: false
#end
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
              app.kubernetes.io/name: ${name}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: ${name}
          image: ${image}
          args:
            - serve
            - --listen=:8443
            - --ops-listen=:8080
            # Keeps serving until the API server has seen this Pod leave the Service.
            - --shutdown-delay=10s
#if policy
            - --policy=/etc/${rawName}/policy
#end
#if self
            - --manage
#end
#if mounted
            - --cert-dir=/etc/${rawName}/tls
#end
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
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
#if volumes
          volumeMounts:
#end
#if policy
            - {name: policy, mountPath: /etc/${rawName}/policy, readOnly: true}
#end
#if mounted
            - {name: tls, mountPath: /etc/${rawName}/tls, readOnly: true}
#end
#if volumes
      volumes:
#end
#if policy
        - name: policy
          configMap: {name: ${configMap}}
#end
#if mounted
        - name: tls
          secret:
            secretName: ${secret}
            # The CA's key stays out of the Pod.
            items:
              - {key: tls.crt, path: tls.crt}
              - {key: tls.key, path: tls.key}
              - {key: ca.crt, path: ca.crt}
#end
